"""Restoring from a chat. tests/review_app/test_restore.py covers the machinery under it."""

import os

import pytest

from review_app.diffs import patch, ranges, render
from review_app.errors import Refusal
from sessions_app import runtime
from sessions_app.actions.files import reverts
from tests.support.git import commit_all, git
from tests.support.restoring import dialog_for


def dialog(chat, turn):
    """The keys of the files that the dialog ticks, and its HTML."""
    offered = dialog_for(chat, turn)
    page = chat.post("rewind", chat.session.current_number, turn.seq).text
    return [offered.rows[name] for name in offered.ticked], page


def times(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*") if not path.is_dir()}


def test_a_rewind_with_nothing_to_restore_runs_straight_away(chat):
    assert "HX-Location" in chat.post("rewind", 1, chat.send("Hello").seq).headers


def test_only_the_ticked_files_are_written_and_the_model_is_told(chat, model, folder):
    turn = chat.write("README.md", "Changed\n")
    chat.write("kept.txt", "Stays\n")
    for name in ("mine.txt", "yours.txt"):
        (folder / name).write_text("A person's\n")
        commit_all(folder)
    (folder / "staged.txt").write_text("Staged\n")
    git(folder, "add", "staged.txt")
    before = times(folder)
    chat.rewind(turn, restore=["README.md"])
    assert (folder / "README.md").read_text() == "# Sample\n"
    assert {path.name for path, time in times(folder).items() if before[path] != time} == {"README.md"}
    assert "Files restored" in chat.page()
    chat.send("Next")
    assert "put back: README.md" in model.last_seen


def test_undo_brings_back_what_the_restore_overwrote(chat, model, folder):
    turn = chat.write("README.md", "Changed\n")
    (folder / "README.md").write_text("My only copy\n")
    assert not dialog(chat, turn)[0]
    chat.rewind(turn, restore=["README.md"])
    assert (folder / "README.md").read_text() == "# Sample\n"
    chat.undo_restore()
    assert (folder / "README.md").read_text() == "My only copy\n"
    chat.send("Next")
    assert "undid an earlier restore" in model.last_seen


def test_a_change_made_while_the_dialog_is_open_is_left_alone_and_reported(chat, folder):
    turn = chat.write("README.md", "Changed\n")
    ticked, _ = dialog(chat, turn)
    (folder / "README.md").write_text("Changed\nand mine\n")
    chat.post("rewind", 1, turn.seq, confirmed="", restore="on", file=ticked)
    assert (folder / "README.md").read_text() == "Changed\nand mine\n"
    assert "changed outside Oda" in chat.page()


def test_a_commands_change_opens_the_dialog_ticked(chat):
    step = chat.call("bash", command="sed -i s/Sample/Other/ README.md", description="Rename")
    ticked, page = dialog(chat, step.turn)
    assert "Oda will restore 1 file." in page
    assert len(ticked) == 1


def test_an_edit_restores_before_its_turn_starts(chat, folder):
    first = chat.write("README.md", "First attempt\n")
    chat.will_write("other.txt", "Second attempt\n")
    second = chat.edit(first, "Try again", restore=["README.md"])
    assert (folder / "README.md").read_text() == "# Sample\n"
    assert [file.name for file in second.change_set.card_files()] == ["other.txt"]


def test_a_restore_obeys_the_mode(chat, folder):
    turn = chat.write("README.md", "Changed\n")
    ticked, _ = dialog(chat, turn)
    chat.set_mode("read-only")
    chat.post("rewind", 1, turn.seq, confirmed="", restore="on", file=ticked)
    assert (folder / "README.md").read_text() == "Changed\n"
    assert "read-only" in chat.page()


def test_odd_names_are_restored(chat, folder):
    names = ["账单.txt", "-x.txt", 'a "b" <i>.txt']
    turns = [chat.write(name, "x\n") for name in names]
    ticked, page = dialog(chat, turns[0])
    assert "<i>" not in page
    chat.post("rewind", 1, turns[0].seq, confirmed="", restore="on", file=ticked)
    assert sorted(os.listdir(folder)) == [".git", "README.md"]


def test_switching_writes_nothing_but_says_that_the_files_differ(chat, model, folder):
    chat.write("a.txt", "First attempt\n")
    chat.will_write("a.txt", "Second attempt\n")
    chat.retry()
    assert "a.txt" not in chat.get("drift", 2)
    before = times(folder)
    chat.post("switch", 1)
    assert "a.txt" in chat.get("drift", 1)
    chat.send("Go on")
    assert "not as this version of the chat left them: a.txt" in model.last_seen
    assert times(folder) == before


def test_a_read_on_the_path_that_was_left_does_not_count(chat):
    chat.rewind(chat.call("read", file_path="README.md").turn)
    assert "without reading it first" in chat.call("write", file_path="README.md", content="").result


def test_a_branch_keeps_its_cards_when_the_original_is_deleted(chat, folder):
    branch = chat.branch(chat.write("a.txt", "x\n"))
    chat.post("delete")
    assert "a.txt" in branch.page()
    branch.rewind(branch.turns[0], restore=["a.txt"])
    assert not (folder / "a.txt").exists()


def test_a_command_before_a_file_step_is_put_back_with_it(chat, model, folder):
    (folder / "other.md").write_text("# Sample\n")
    model.will_call("bash", command="sed -i s/Sample/Shop/ README.md other.md", description="Rename")
    for name in ("README.md", "other.md"):
        model.will_call("read", file_path=name)
        model.will_call("edit", file_path=name, old_string="#", new_string="##")
    model.will_call("edit", file_path="other.md", old_string="##", new_string="#")
    turn = chat.send("Go")
    offer = chat.restore_preview(turn)
    assert [(item.group, item.ticked) for item in offer.values()] == [(1, True), (1, True)]
    chat.rewind(turn, restore=offer)
    assert [(folder / name).read_text() for name in offer] == ["# Sample\n", "# Sample\n"]


def test_a_range_names_the_persons_edit_between_its_turns_and_does_not_revert_it_wholesale(chat, folder):
    first = chat.write("README.md", "One\n")
    (folder / "README.md").write_text("One\nMine\n")
    change_sets = [first.change_set, chat.write("README.md", "One\nMine\nTwo\n").change_set]
    [diff] = ranges.combined(change_sets)
    assert "Also changed between these turns" in render.notices(diff)[0]
    assert patch.build(change_sets).changed_between == ["README.md"]
    with pytest.raises(Refusal, match="also edited between these turns"):
        reverts.revert(chat.version, diff, None)
    assert "Mine" in (folder / "README.md").read_text()


def test_a_turn_left_in_line_by_a_stopped_server_does_not_block_a_restore(chat, make_chat, owner, folder):
    turn = chat.write("a.txt", "a")
    runtime.turn_runner = None
    make_chat(owner, folder).start("Waits in line")
    chat.rewind(turn, restore=["a.txt"])
    assert not (folder / "a.txt").exists()
