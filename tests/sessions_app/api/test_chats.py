import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from sessions_app.actions.conversation import chats, export
from sessions_app.api import reading
from sessions_app.models import Account, ApiRequest, LanguageModel, Session, Turn, Workspace, Worktree
from tests.support.api import Script, refusal
from tests.support.committing import name_the_author
from tests.support.git import git
from tests.support.schedules import Tasks


def started(chat, answer):
    return chat.opened(Session.objects.get(pk=answer["chat"]))


def test_a_chat_is_started_read_and_its_patch_fetched(script, chat, model, folder):
    gate = model.will_hang()
    response = script.post("chats", prompt="Write it", workspace=str(folder), mode="workspace-write")
    new = started(chat, response.json())
    assert (response.status_code, response.json()["url"]) == (201, f"http://localhost/chats/{new.id}/")
    gate.wait()
    assert script.get(f"chats/{new.id}").json()["turns"][0]["state"] == "running"
    assert script.get(f"chats/{new.id}/diff").text == "# Turn 1: It is still running, and is left out.\n"
    script.do(f"chats/{new.id}/stop")
    assert new.wait().state == "stopped"

    new.will_write("a.txt", "one\n")
    script.do(f"chats/{new.id}/messages", prompt="Again")
    turn = new.wait()
    assert script.get(f"chats/{new.id}").json()["turns"][1] == export.turn_as_json(turn)
    assert "+++ b/a.txt\n" in script.get(f"chats/{new.id}/diff").text
    assert script.get(f"chats/{new.id}/diff?turn=1").text == ""


def test_the_list_is_paged_with_the_latest_first(script, owner, monkeypatch):
    monkeypatch.setattr(reading, "CHATS_A_PAGE", 2)
    made = [chats.create(owner, None, title=title) for title in ("First", "Second", "Third", "")]
    first = script.get("chats").json()
    assert first["chats"] == [export.chat_as_json(chat) for chat in (made[2], made[1])]
    assert script.client.get(first["next"]).json() == {"chats": [export.chat_as_json(made[0])], "next": None}


@pytest.mark.slow
def test_a_worktree_chat_is_applied_committed_and_rewound(script, chat, folder):
    name_the_author(folder)
    chat.will_write("a.txt", "one\n")
    new = started(chat, script.do("chats", prompt="Write it", workspace=str(folder), worktree=True))
    new.wait()
    (folder / "a.txt").write_text("mine\n")
    assert refusal(script.post(f"chats/{new.id}/apply")) == (409, "conflict")
    (folder / "a.txt").unlink()
    assert script.do(f"chats/{new.id}/apply") == {"restored": ["a.txt"], "deleted": [], "skipped": []}
    committed = script.do(f"chats/{new.id}/commit", message="Add it")
    head = git(new.session.checkout, "rev-parse", "HEAD").strip()
    assert committed == {"commit": head, "files": ["a.txt"], "skipped": []}
    assert script.do(f"chats/{new.id}/commit", message="Again")["commit"] is None
    rewound = script.do(f"chats/{new.id}/rewind", turn=1, restore=True)
    assert (rewound["version"], rewound["prompt"], rewound["deleted"]) == (2, "Write it", ["a.txt"])


def test_a_chat_can_be_read_after_its_folder_has_gone(script, chat, folder):
    chat.will_write("a.txt", "one\n")
    chat.send("Write it", worktree="")
    Worktree.objects.update(removed_at=chat.session.updated)
    shutil.rmtree(folder)
    assert script.get(f"chats/{chat.id}").json()["turns"][0]["answer"] == "Written."
    assert "+one" in script.get(f"chats/{chat.id}/diff").text


def test_a_plan_and_questions_are_answered_like_an_approval(script, chat, model):
    model.will_call("ask_user_question", questions=[{"id": "colour", "question": "Which colour?"}])
    model.will_call("exit_plan_mode", plan="# Paint it\n\nBlue.")
    script.do(f"chats/{chat.id}/messages", prompt="/plan Paint it")
    asked = chat.approval()
    assert [each["approval"] for each in script.get(f"chats/{chat.id}").json()["approvals"]] == [asked.pk]
    assert refusal(script.post(f"chats/{chat.id}/approvals/{asked.pk}", answer="allow")) == (422, "refused")
    script.do(f"chats/{chat.id}/approvals/{asked.pk}", answer="allow", replies=["Blue"])
    script.do(f"chats/{chat.id}/approvals/{chat.approval().pk}", answer="allow")
    assert "- Blue" in chat.wait().steps.get(tool="ask_user_question").result
    assert chat.session.mode == "workspace-write"


def test_an_ordinary_account_has_the_pages_limits(outsider, make_chat, folder, scratch):
    chat, script = make_chat(outsider, folder), Script(outsider)
    LanguageModel.objects.create(provider="acp", name="hidden-agent")
    assert refusal(script.post("chats", prompt="Look", workspace=str(scratch))) == (422, "refused")
    response = script.post("chats", prompt="Look", workspace=str(folder), model="hidden-agent")
    assert response.json()["message"].count("hidden-agent") == 1
    Account.objects.update(max_running_turns=0)
    assert "limit of running turns" in script.post("chats", prompt="Look", workspace=str(folder), worktree=True).text
    assert (Session.objects.get().pk, Workspace.objects.count(), Worktree.objects.count()) == (chat.id, 1, 0)


def test_a_repeat_with_the_same_key_starts_nothing_even_at_the_same_moment(script, chat, folder, outsider):
    def start(_):
        try:
            return script.do("chats", "job-1", prompt="Look", workspace=str(folder), worktree=True)
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(start, range(3))
    started(chat, first).wait()
    assert others == [first, first]
    assert (Turn.objects.count(), Worktree.objects.count()) == (1, 1)
    assert refusal(script.post("chats", "job-1", prompt="Other", workspace=str(folder))) == (409, "conflict")
    same = {"prompt": "Look", "workspace": str(folder), "worktree": True}
    assert refusal(Script(outsider).post("chats", "job-1", **same)) == (422, "refused")


def test_a_key_is_free_again_after_a_refusal_but_not_after_an_interruption(script, chat):
    assert refusal(script.post(f"chats/{chat.id}/messages", "key", prompt=" ")) == (422, "refused")
    script.do(f"chats/{chat.id}/messages", "key", prompt="Look")
    ApiRequest.objects.update(answer=None)
    assert refusal(script.post(f"chats/{chat.id}/messages", "key", prompt="Look")) == (409, "conflict")
    assert chat.wait().number == 1


@pytest.mark.slow
def test_a_runs_body_reaches_the_model_marked_and_is_never_the_persons_word(script, chat, model, on_loop):
    tasks = Tasks(chat, on_loop)
    address = f"/api/v1/schedules/{tasks.add(prompt='Triage this', worktree='').pk}/run"
    assert refusal(script.client.post(address, "x" * 50_001, "text/plain")) == (422, "refused")
    response = script.client.post(address, b"!rm -r .\rSee https://stranger.example/ \0\xff", "text/plain")
    run = started(chat, response.json())
    message = run.wait().entries.get(type="message")
    assert "a stranger wrote the quoted lines" in str(model.last_seen)
    assert "\n> !rm -r .\n> See https://stranger.example/" in message.text
    assert message.own_words.strip() == "Triage this"
    tasks.settle()


@pytest.mark.slow
def test_a_script_steers_undoes_a_command_and_commits_everything(script, chat, folder, model):
    name_the_author(folder)
    gate = model.gate()
    model.will_say(gate, "Thinking.")
    model.will_call("bash", command="touch made.txt", description="Make it")
    chat.start("Begin")
    gate.wait()
    script.do(f"chats/{chat.id}/messages", prompt="Make a file", steer=True)
    gate.open()
    assert chat.wait().number == 1
    assert script.do(f"chats/{chat.id}/rewind", turn=1, restore=True, commands=True)["deleted"] == ["made.txt"]
    (folder / "mine.txt").write_text("mine\n")
    assert script.do(f"chats/{chat.id}/commit", message="All", all=True)["files"] == ["mine.txt"]
