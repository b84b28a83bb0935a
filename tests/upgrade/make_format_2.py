"""Made the files in format_2/. It drives that release with the release's own test helpers:

    git worktree add ../format-2 d4440a0
    python tests/upgrade/make_format_2.py ../format-2

Run it again only to add a case: the files stand for what people already have.
"""

import asyncio
import gzip
import json
import os
import shutil
import sqlite3
import sys
import tarfile
import threading
import uuid
from contextlib import closing
from pathlib import Path

import printed

RELEASE = Path(sys.argv[1]).resolve()
FIXTURE = Path(__file__).resolve().parent / "format_2"
# The records hold this path, so it is the same for everybody.
PLACE = Path("/tmp/oda-format-2")
SHOP = PLACE / "shop"


def start_release():
    import django

    django.setup()
    from oda_site import bootstrap, static_files
    from sessions_app import runtime
    from sessions_app.runner.running import run_turn

    bootstrap.prepare_database()
    static_files.collect_if_changed()
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    runtime.attach(loop, run_turn)
    return lambda work: asyncio.run_coroutine_threadsafe(work, loop).result()


def make_workspace():
    from tests.support.git import git
    from tests.support.reviewing import commit, numbered, put

    SHOP.mkdir()
    git(SHOP, "init", "-q", "-b", "main", "--template=")
    commit(SHOP, {".gitignore": ".env\n", "prices.txt": numbered(9), "menu.txt": numbered(3)})
    put(SHOP, {".env": "KEY=quince\n"})


def with_an_apply_to_undo(chat, model):
    from sessions_app.actions.files import worktrees
    from tests.support.reviewing import numbered, put, turn_editing

    worktrees.give(chat.session)
    turn_editing(chat, model, "prices.txt", ("line 9", "the agent's"))
    put(SHOP, {"prices.txt": numbered(9, n1="mine")})
    printed.output_of("apply", chat.id)


def with_attempts(chat, model):
    from sessions_app.models import Attempt
    from tests.support.model_server import Call, Reply
    from tests.support.waiting import eventually

    def reply(body):
        if body["messages"][-1]["role"] == "tool" or not body.get("tools"):
            return Reply(["Tried."])
        return Reply(calls=[Call("write", {"file_path": "result.txt", "content": "tried\n"})])

    usual = model.otherwise
    model.otherwise = reply
    chat.post("start_attempts", text="Try it", model=["env", "env"], check="cat result.txt", token=uuid.uuid4())
    eventually(lambda: Attempt.objects.filter(check_exit_code=0).count() == 2)
    model.otherwise = usual
    return [attempt.chat_id for attempt in Attempt.objects.order_by("number")]


def shared_with_a_thread(chat, model):
    from django.contrib.auth.models import User

    from tests.support.chat import as_seen_by
    from tests.support.reviewing import Reviewed, turn_editing

    model.will_call("remember", text="Prices are in gooseberries")
    turn = turn_editing(chat, model, "menu.txt", ("line 2", "soup"))
    reviewer = as_seen_by(User.objects.create_user("reviewer"), chat)
    chat.post("share", person="reviewer")
    Reviewed(reviewer, "menu.txt", turn).post("add_comment", side="new", first_line=2, last_line=2, text="Which soup?")
    chat.post("reply_to_thread", chat.session.threads.get().pk, text="Leek")


def fill(model, on_loop):
    from django.contrib.auth.models import User

    from tests.support.chat import Chat
    from tests.support.schedules import Tasks

    owner = User.objects.get()
    chats = {name: Chat(owner, SHOP, model) for name in ("applied", "cleaned", "shared")}
    with_an_apply_to_undo(chats["applied"], model)
    chats["cleaned"].call("bash", command="rm .env", description="Remove the settings")
    shared_with_a_thread(chats["shared"], model)
    first, second = with_attempts(Chat(owner, SHOP, model), model)
    tasks = Tasks(chats["shared"], on_loop)
    model.will_call("write", file_path="report.txt", content="all current\n")
    run = tasks.run_when_due(tasks.add())
    assert not model.script
    assert not model.refused
    ids = {name: chat.id for name, chat in chats.items()} | {"first": first, "second": second, "run": run.chat_id}
    return {name: str(chat_id) for name, chat_id in ids.items()}


def save_files(chat_ids):
    summary = {"chats": chat_ids, "printed": printed.everything()}
    (FIXTURE / "printed.json.gz").write_bytes(gzip.compress(json.dumps(summary, indent=1).encode()))
    with closing(sqlite3.connect(PLACE / "data" / "oda.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(PLACE / "copy.sqlite3")])
    with tarfile.open(FIXTURE / "folders.tar.gz", "w:gz") as archive:
        archive.add(PLACE / "copy.sqlite3", "data/oda.sqlite3")
        for name in ("data/secret-key", "shop", "workspaces/user-1/.worktrees"):
            archive.add(PLACE / name, name)


def main():
    sys.path.insert(0, str(RELEASE))
    from tests.support.model_server import ScriptedModel

    PLACE.mkdir()
    shutil.rmtree(FIXTURE, ignore_errors=True)
    FIXTURE.mkdir()
    model = ScriptedModel()
    os.environ |= model.environment | {
        "DJANGO_SETTINGS_MODULE": "oda_site.settings",
        "ODA_DATA_DIR": str(PLACE / "data"),
        "ODA_WORKSPACES_DIR": str(PLACE / "workspaces"),
    }
    try:
        on_loop = start_release()
        make_workspace()
        save_files(fill(model, on_loop))
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
