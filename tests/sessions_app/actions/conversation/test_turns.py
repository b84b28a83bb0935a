import shutil
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app import record
from sessions_app.models import Turn
from sessions_app.runner import housekeeping, turns
from tests.support.git import git


def test_the_cards_counts_equal_gits(chat, model, folder, scratch):
    before = shutil.copytree(folder, scratch / "before", ignore=shutil.ignore_patterns(".git"))
    model.will_call("read", file_path="README.md")
    model.will_call("edit", file_path="README.md", old_string="# Sample", new_string="# Shop\n\nSells tea.")
    model.will_call("bash", command="seq 5 > numbers.txt", description="Count")
    turn = chat.send("Describe the shop")
    after = shutil.copytree(folder, scratch / "after", ignore=shutil.ignore_patterns(".git"))
    lines = git(scratch, "diff", "--no-index", "--numstat", before.name, after.name, check=False).splitlines()
    counts = sorted((file.added, file.removed) for file in turn.change_set.card_files())
    assert counts == sorted(tuple(map(int, line.split()[:2])) for line in lines) == [(3, 1), (5, 0)]


def test_the_first_message_names_the_chat(chat):
    chat.send("  Fix the rounding\nIt is off by one")
    chat.send("Something else")
    assert chat.session.title == "Fix the rounding"


@pytest.mark.parametrize(("text", "cause"), [(" \n", "is empty"), ("é" * 500_001, "larger than 1 MB")], ids=len)
def test_an_empty_or_oversized_prompt_is_refused(chat, text, cause):
    assert cause in chat.refusal("send", 1, text=text)
    assert not chat.turns


@pytest.mark.parametrize(
    ("name", "fix"),
    [("", "Add one in Settings"), ("gpt", "not provider:name"), ("anthropic:claude", "set ANTHROPIC_API_KEY")],
)
def test_a_missing_model_or_key_is_refused_with_the_fix(chat, settings, name, fix):
    settings.ODA_MODEL, settings.ODA_API_KEY = name, ""
    assert fix in chat.refusal("send", 1, text="Hello")
    assert not chat.session.queue.exists()


def test_a_missing_folder_is_named_and_its_chat_still_opens(chat, folder):
    chat.send("Hello")
    shutil.rmtree(folder)
    assert str(folder) in chat.refusal("send", 1, text="Again")
    assert "Hello" in chat.page()


def test_a_message_with_nul_is_saved_and_found(chat):
    assert chat.send("before\0after needle").state == "completed"
    assert "<mark>needle</mark>" in chat.client.get("/search/", {"q": "needle"}).text


def test_a_turn_whose_runner_vanished_is_closed_and_the_chat_goes_on(chat):
    session = chat.session
    with record.locked(session):
        turns.open_turn(session, chat.version, record.message("Hello"), claimed=True)
    Turn.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    housekeeping.sweep()
    assert "Oda was interrupted" in chat.wait().error
    assert chat.send("Continue").state == "completed"
