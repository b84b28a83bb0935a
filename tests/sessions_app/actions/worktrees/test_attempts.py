import html
import json
import re
import uuid

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse

from sessions_app.actions.conversation import attachments
from sessions_app.actions.files import restores
from sessions_app.models import Account, Attempt, LanguageModel, Session, Turn, Worktree
from sessions_app.pages import sidebar
from tests.support.git import git
from tests.support.model_server import KEY, Call, Reply
from tests.support.server import oda
from tests.support.waiting import eventually

# It passes for the second model alone, and only if it cannot write outside its worktree.
CHECK = "grep second result && ! touch {folder}/strayed"


@pytest.fixture
def second_model(model, owner):
    def reply(body):
        if body["messages"][-1]["role"] == "tool":
            return Reply([f"Done by <{body['model']}>."])
        command = f"echo {body['model']} > result; echo same > same; touch {body['model']}$'\\xe9'"
        return Reply(calls=[Call("bash", {"command": command})])

    model.otherwise = reply
    second = LanguageModel(provider="openai-compatible", name="second", base_url=model.url)
    second.set_secret(KEY)
    second.save()
    return second


def text_of(response):
    assert response.status_code == 200, response.text
    return " ".join(response.text.split())


@pytest.mark.slow
def test_attempts_run_side_by_side_and_one_is_kept(chat, owner, folder, second_model):
    def address(name, attempt):
        return reverse(name, args=[attempt.chat_id])

    (folder / "README.md").write_text("my own edit\n")
    form = {"text": "Do it", "model": ["env", second_model.pk, ""], "check": CHECK.format(folder=folder)}
    form["token"] = uuid.uuid4()
    chat.post("start_attempts", **form)
    eventually(lambda: Attempt.objects.exclude(check_exit_code=None).count() == 2, patience=120)
    first, second = Attempt.objects.order_by("number")
    assert "already started" in chat.refusal("start_attempts", **form)

    assert [(row.attempts, row.title) for row in sidebar.groups(owner.pk)[0].chats] == [(2, "Do it")]
    left, right = text_of(chat.client.get(address("attempts", first))).split('<section class="attempt-column"')[1:]
    for expected in ["scripted", "Check failed", "3 files", "Done by &lt;scripted&gt;"]:
        assert expected in left
    assert "Check passed" in right
    assert "before the chat went on" not in right

    compared = text_of(chat.client.get(address("compare_attempts", first), {"one": 1, "other": 2}))
    for expected in ["the same in both", "only in attempt 1", "only in attempt 2"]:
        assert expected in compared
    diffs = [text_of(chat.client.get(html.unescape(link))) for link in re.findall(r'hx-get="(.*?)"', compared)]
    assert len(diffs) == 3
    assert "scripted" in diffs[0]
    assert "second" in diffs[0]
    unchanged = {"one": 1, "other": 2, "name": "../README.md"}
    assert chat.client.get(address("compare_attempts_file", first), unchanged).status_code == 422

    assert f'hx-post="{address("keep_attempt", second)}"' in text_of(chat.client.get(address("keep_attempt", second)))
    chat.client.post(address("keep_attempt", second))
    assert (folder / "result").read_text() == "second\n"
    assert (folder / "README.md").read_text() == "my own edit\n"
    assert "Clear away the rest" in text_of(chat.client.get(address("attempts", first)))
    assert "neither in your folder nor committed" in text_of(chat.client.get(address("clear_away_attempts", second)))
    chat.client.post(address("clear_away_attempts", second))
    assert not first.chat.worktree.root.exists()
    assert [(row.id, row.attempts) for row in sidebar.groups(owner.pk)[0].chats] == [(second.chat_id, 0)]

    restores.undo(second.chat.current_version(), restores.latest_to_undo(second.chat))
    assert "was applied" not in text_of(chat.client.get(address("attempts", first)))


def test_attempts_that_cannot_all_start_leave_nothing_behind(chat, owner, folder):
    assert "between 1 and 5" in chat.refusal("start_attempts", text="Go", model=["env"] * 6)
    assert "no longer set up" in chat.refusal("start_attempts", text="Go", model=["env", "77"])
    Account.objects.filter(pk=Account.of(owner).pk).update(max_running_turns=1)
    assert "limit of running turns" in chat.refusal("start_attempts", text="Go", model=["env", "env"])

    assert (Session.objects.count(), Worktree.objects.count(), Turn.objects.count()) == (1, 0, 0)
    assert git(folder, "for-each-ref", "--format=%(refname)") == "refs/heads/main\n"


@pytest.mark.slow
def test_oda_run_takes_the_models_in_turn(owner, folder, model, second_model):
    call_command("workspace", str(folder), "--check", CHECK.format(folder=folder))
    with pytest.raises(CommandError, match="pick one of these: scripted, second"):
        call_command("run", "Go", "--workspace", str(folder), "--attempts", "2", "--model", "third")

    models = ["--model", "second", "--model", "openai-compatible:scripted"]
    done = oda("run", "Go", "--attempts", "3", *models, "--json", cwd=folder, **model.environment)

    outcomes = json.loads(done.stdout)["attempts"]
    results = [(outcome["model"], outcome["state"], outcome["check"]["exit_code"]) for outcome in outcomes]
    assert results == [("second", "completed", 0), ("scripted", "completed", 1), ("second", "completed", 0)]
    assert len({outcome["checkout"]["path"] for outcome in outcomes}) == 3
    assert git(folder, "status", "--porcelain") == ""


def test_two_chats_at_work_in_one_folder_each_say_so(chat, make_chat, owner, folder, model):
    other = make_chat(owner, folder)
    gate = model.will_hang()
    chat.start("The first")
    gate.wait()
    assert "this folder too" not in chat.get("drift", 1)
    revision = chat.session.revision
    gate = model.will_hang()
    other.start("The second")
    gate.wait()

    assert chat.session.revision > revision
    assert "The second" in chat.get("drift", 1)
    assert "The first" in other.get("drift", 1)
    other.post("new_chat_in_worktree")
    assert Worktree.objects.get().chats.get().last_seq == 0
    other.stop()
    assert "this folder too" not in chat.get("drift", 1)
    chat.stop()


@pytest.mark.slow
def test_all_get_the_attachments_and_the_rows_menu_acts_on_all(chat, owner, model):
    attached = attachments.store(owner, SimpleUploadedFile("brief.txt", b"Use tabs."))
    chat.post("start_attempts", text="Do it", model=["env", "env"], attachment=attached.pk)
    eventually(lambda: Turn.objects.filter(state="completed").count() == 2, patience=120)
    assert sum("Use tabs." in str(request) for request in model.requests) >= 2
    first, second = Attempt.objects.order_by("number")
    (second.chat.worktree.root / "unapplied").write_text("x")

    def address(name):
        return reverse(name, args=[first.chat_id])

    assert "brief.txt" in text_of(chat.client.get(address("attempts")))
    assert "Open attempt 2" in text_of(chat.client.get(address("attempts_menu")))
    chat.client.post(address("rename_attempts"), {"title": "Tabs"})
    chat.client.post(address("pin_attempts"), {"on": "1"})
    assert list(Attempt.objects.values_list("chat__title", "chat__pinned")) == [("Tabs", True)] * 2
    assert "neither in your folder nor committed" in text_of(chat.client.get(address("put_away_attempts")))
    chat.client.post(address("put_away_attempts") + "?delete", {"remove": "on"})
    assert not Attempt.objects.exists()
    assert (second.chat.worktree.removals.get().folder / "unapplied").exists()
