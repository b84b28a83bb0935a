"""Made the files in format_1/. It drives that release with the release's own test helpers:

    git worktree add ../format-1 7292549
    python tests/upgrade/make_format_1.py ../format-1

It needs PostgreSQL and Redis. Run it again only to add a case: the files stand for what people already have.
"""

import asyncio
import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import printed

RELEASE = Path(sys.argv[1]).resolve()
KEPT = Path(__file__).resolve().parent / "format_1"
# The records hold this path, so it is the same for everybody.
PLACE = Path("/tmp/oda-format-1")
SHOP = PLACE / "shop"
SIGN_IN_AND_SEND = f"""
from django.contrib.auth.models import User
from tests.support.chat import Chat
Chat(User.objects.get(), "{SHOP}", None).start("Sent before the upgrade")
"""


def oda(*arguments, **environment):
    command = [sys.executable, RELEASE / "manage.py", *arguments]
    subprocess.run(command, env=os.environ | environment, check=True)


def start_release():
    import django

    django.setup()
    from oda_site import bootstrap, static_files
    from sessions_app.actions import runtime

    bootstrap.prepare_database()
    static_files.collect_if_changed()
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    runtime.attach(loop, for_all_turns=True)


def make_workspace():
    from tests.support.git import commit_all, git

    SHOP.mkdir()
    git(SHOP, "init", "-q", "-b", "main")
    (SHOP / "README.md").write_text("# Shop\n")
    (SHOP / "prices.csv").write_bytes("fruit,price\r\npêche,3\r\n".encode())
    commit_all(SHOP)


def chat_with_every_kind_of_step(chat, model):
    from django.core.files.uploadedfile import SimpleUploadedFile

    from tests.support.model_server import Call, Reply

    receipt = SimpleUploadedFile("receipt.txt", b"Paid in quinces\n")
    attachment = chat.client.post("/attachments/", {"file": receipt}).json()["id"]
    calls = [
        Call("read", {"file_path": "prices.csv"}),
        Call("edit", {"file_path": "prices.csv", "old_string": "pêche,3", "new_string": "pêche,4"}),
        Call("write", {"file_path": "账单.txt", "content": "gooseberry invoice\n发票\n"}),
        Call("bash", {"command": r"printf '\0\377' > odd.bin; echo made it", "description": "Make a binary file"}),
        Call("bash", {"command": "yes 'a long line of output' | head -2400", "description": "Print a lot"}),
        Call("todo_write", {"todos": [{"content": "Raise the price", "status": "completed"}]}),
        Call("grep", {"pattern": "fruit"}),
        Call("glob", {"pattern": "*.csv"}),
        Call("write", {"file_path": "README.md", "content": "never written\n"}),
        Call("write", '{"file_path":"cut.txt","content":"hal'),
        Call("run_code", {"code": "await write(file_path='coded.txt', content='from code')", "description": "Code"}),
    ]
    model.will(Reply(["On it."], calls, reasoning=["The price comes first."]))
    model.will_say("Done, with a NUL: \0")
    chat.send("Raise the price of peaches", attachment=attachment)

    model.will_call("subagent", description="Take notes", prompt="Write the notes")
    model.will_call("write", file_path="notes.txt", content="from the helper\n")
    chat.send("Delegate the notes")

    chat.set_mode("auto-review")
    model.will_call("bash", command="rm README.md", description="Remove the readme")
    model.will_say("DENY: nobody asked for that.")
    chat.send("Tidy up")
    chat.set_mode("workspace-write")


def chat_with_versions(chat, model):
    chat.write("plan.txt", "first\n", "The password is swordfish")
    model.will_say("What came before, in brief.")
    chat.post("compact", 1)
    chat.wait()
    second = chat.write("plan.txt", "second\n", "Change the plan")
    chat.rewind(second, restore=["plan.txt"])
    chat.undo_restore()
    third = chat.write("plan.txt", "third\n", "Change it another way")
    chat.will_write("plan.txt", "fourth\n")
    chat.edit(third, "Change it a third way")
    model.will_say("Said again.")
    chat.retry()


def chat_with_a_restore_to_undo(chat):
    chat.write("menu.txt", "soup\n")
    chat.rewind(chat.write("menu.txt", "salad\n"), restore=["menu.txt"])


def fill(model):
    from django.contrib.auth.models import User

    from sessions_app.models import LanguageModel
    from tests.support.chat import Chat

    chats = {name: Chat(User.objects.get(), SHOP, model) for name in ("steps", "versions", "restored")}
    chat_with_every_kind_of_step(chats["steps"], model)
    chat_with_versions(chats["versions"], model)
    chat_with_a_restore_to_undo(chats["restored"])
    stored = LanguageModel(provider="ollama", name="stored")
    stored.set_secret("sk-stored")
    stored.save()
    assert not model.script
    assert not model.refused
    return {name: str(chat.id) for name, chat in chats.items()}


def keep_files(chat_ids):
    summary = {"chats": chat_ids, "printed": printed.everything()}
    (KEPT / "printed.json.gz").write_bytes(gzip.compress(json.dumps(summary, indent=1).encode()))
    shutil.copytree(PLACE / "data" / "uploads", KEPT / "data" / "uploads")
    shutil.copy(PLACE / "data" / "secret-key", KEPT / "data")
    with (
        closing(sqlite3.connect(PLACE / "data" / "oda.sqlite3")) as database,
        closing(sqlite3.connect(KEPT / "data" / "oda.sqlite3")) as copy,
    ):
        database.backup(copy)
    shutil.copytree(SHOP, PLACE / "files", ignore=shutil.ignore_patterns(".git"))
    shutil.make_archive(KEPT / "workspace", "zip", PLACE / "files")
    oda("backup", KEPT / "sqlite-backup.zip")


def keep_team_backup():
    """The same rows on PostgreSQL, and one more turn, whose job waits in the queue."""
    from tests.team.services import PostgreSQL, Redis

    with PostgreSQL() as postgresql, Redis() as redis:
        postgresql.start()
        redis.start()
        team = {
            "ODA_DATA_DIR": str(PLACE / "team"),
            "ODA_DATABASE_URL": postgresql.new_database(),
            "ODA_REDIS_URL": redis.url,
        }
        oda("load_backup", KEPT / "sqlite-backup.zip", **team)
        oda("shell", "-v0", "-c", SIGN_IN_AND_SEND, **team)
        oda("backup", KEPT / "postgresql-backup.zip", **team)


def main():
    sys.path.insert(0, str(RELEASE))
    from tests.support.model_server import ScriptedModel

    PLACE.mkdir()
    shutil.rmtree(KEPT, ignore_errors=True)
    KEPT.mkdir()
    model = ScriptedModel()
    os.environ |= model.environment | {
        "DJANGO_SETTINGS_MODULE": "oda_site.settings",
        "ODA_DATA_DIR": str(PLACE / "data"),
        "ODA_WORKSPACES_DIR": str(PLACE / "workspaces"),
    }
    try:
        start_release()
        make_workspace()
        keep_files(fill(model))
        keep_team_backup()
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
