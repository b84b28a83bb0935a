import json
import re

import pytest

from sessions_app.actions.conversation import chats
from sessions_app.models import LanguageModel, SecondOpinion
from tests.support.chat import shared_with
from tests.support.model_server import Call, Reply
from tests.support.reviewing import Reviewed, commit, numbered, put, turn_changing, words


@pytest.fixture
def file(chat, model, folder):
    commit(folder, {"a.py": numbered(30)})
    return Reviewed(chat, "a.py", turn_changing(chat, model, folder, {"a.py": numbered(30, n5="five")}))


def answer_with(*findings):
    return f"I checked it.\n```json\n{json.dumps({'findings': findings})}\n```"


def ask(chat, *span):
    chat.post("second_opinion", *span)
    return chat.opened(SecondOpinion.objects.latest("pk").helper)


def status(chat, *span):
    return words(chat.get("second_opinion", *span))


def test_findings_on_real_lines_wait_as_drafts_until_they_are_sent_or_dismissed(chat, model, file):
    model.will_say(
        answer_with(
            {"path": "./a.py", "line": 5, "text": "Off by <b>one</b>; see https://example.net/why"},
            {"path": "a.py", "line": "5", "side": "old", "text": "Still needed"},
            {"path": "a.py", "line": 31, "text": "Past the end"},
            {"path": "b.py", "line": 1, "text": "No such file"},
            "nonsense",
        )
    )
    ask(chat, *file.route[:3]).wait()
    assert "5 + five" in model.last_seen
    assert "2 findings · 3 dropped" in status(chat, *file.route[:3])
    chat.send("Unrelated")
    assert "Off by" not in model.last_seen
    first, second = (re.search(r'hx-post="(.*?)"', found["html"])[1] for found in file.notes()["threads"])
    assert "&lt;b&gt;" in file.notes()["threads"][0]["html"]
    chat.client.post(second)
    chat.client.post(first, {"send": ""})
    chat.client.post(first, {"send": ""})
    assert file.notes()["threads"] == []
    turn = chat.send("Fix this")
    assert model.last_seen.count("Off by") == 1
    assert "Still needed" not in model.last_seen
    assert "example.net" not in turn.entries.get(seq=turn.seq).own_words


def test_the_reviewer_stays_read_only_and_out_of_the_way(chat, model, folder, file):
    gate = model.gate()
    model.will(Reply([gate], calls=[Call("bash", {"command": "echo x > made.txt", "description": "Try"})]))
    model.will_call("write", file_path="made.txt", content="x")
    model.will_say(answer_with())
    helper = ask(chat, *file.route[:3])
    gate.wait()
    assert "already on its way" in chat.refusal("second_opinion", *file.route[:3])
    chat.set_mode("danger-full-access")
    file.post("revert")
    gate.open()
    assert helper.wait().steps.count() == 2
    assert not (folder / "made.txt").exists()
    assert "no findings" in status(chat, *file.route[:3])


def test_an_answer_without_findings_is_not_taken_for_a_clean_one(chat, model, file):
    model.will_say("I could not read it.")
    ask(chat, *file.route[:3]).wait()
    assert "its answer has no list of findings" in status(chat, *file.route[:3])


def test_a_finding_on_uncommitted_changes_lapses_when_its_file_changes(chat, model, folder, file):
    put(folder, {"b.py": "b\n"})
    model.will_say(answer_with({"path": "a.py", "line": 5, "text": "Wrong"}))
    ask(chat, 1, "uncommitted").wait()
    assert "Wrong" in chat.get("review_notes", 1, "uncommitted", file.diff.key)
    put(folder, {"a.py": "other\n" * 9})
    assert "Wrong" not in chat.get("review_notes", 1, "uncommitted", file.diff.key)
    assert "1 of these files" in status(chat, 1, "uncommitted")


def test_secrets_are_masked_and_colleagues_cannot_open_the_reviewers_chat(chat, model, folder, outsider):
    commit(folder, {".gitignore": ".env\n"})
    put(folder, {".env": "API_TOKEN=abcdefgh12345678\n"})
    turn = turn_changing(chat, model, folder, {"a.py": "token = 'abcdefgh12345678'\n"})
    model.will_say(answer_with())
    helper = ask(chat, 1, turn.seq, turn.seq)
    helper.wait()
    assert "[secret:API_TOKEN]" in model.last_seen
    assert "abcdefgh12345678" not in model.last_seen
    colleague = shared_with(outsider, chat)
    assert colleague.client.get(helper.url("chat")).status_code == 404
    assert "Second opinion" not in colleague.get("review", 1, turn.seq) + colleague.get("activity", 1)


def test_the_button_keeps_the_last_reviewer_only_within_a_workspace(chat, file, owner):
    other = LanguageModel.objects.create(provider="ollama", name="other")
    helper = chats.create(owner, None, parent=chat.session, model_key=str(other.pk))
    chat.session.second_opinions.create(helper=helper, reviewer="other")
    assert "Have scripted review" in chat.get("review", 1, file.route[1])
    chats.update(helper, workspace_id=chat.session.workspace_id)
    assert "Have other review" in chat.get("review", 1, file.route[1])
