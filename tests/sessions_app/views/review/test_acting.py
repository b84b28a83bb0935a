import pytest

from review_app.models import Comment, Restore
from tests.support.reviewing import Reviewed, commit, numbered, put, turn_changing, turn_editing


@pytest.fixture
def file(chat, model, folder):
    commit(folder, {"a.txt": numbered(30)})
    return Reviewed(chat, "a.txt", turn_editing(chat, model, "a.txt", ("line 5\n", "five\n"), ("line 25", "later")))


def test_moved_hunk_is_reverted_reported_told_and_undone(chat, model, folder, file):
    put(folder, {"a.txt": "mine\n" + numbered(30, n5="five", n25="later")})
    file.post("revert", hunk=1)
    assert (folder / "a.txt").read_text() == "mine\n" + numbered(30, n5="five")
    assert file.notes()["reverted"] == [1]
    assert "Change reverted" in chat.page()
    chat.send("Go on")
    assert "The user reverted a change from the review." in model.last_seen
    chat.post("undo_restore", 1, chat.session.entries.exclude(restore=None).get().seq)
    assert (folder / "a.txt").read_text() == "mine\n" + numbered(30, n5="five", n25="later")
    assert file.notes()["reverted"] == []


def test_whole_file_is_reverted_once(folder, file):
    file.post("revert")
    assert (folder / "a.txt").read_text() == numbered(30)
    assert "already been reverted" in file.refusal("revert")


def test_refused_revert_writes_nothing(chat, model, folder, file):
    put(folder, {"a.txt": (mine := numbered(30, n5="mine", n25="later"))})
    assert "changed again later" in file.refusal("revert", hunk=0)
    assert "no such change" in file.refusal("revert", hunk=7)
    assert "has changed since it was opened" in file.refusal("revert", hunk=1, fingerprint="other")
    chat.set_mode("read-only")
    assert "read-only" in file.refusal("revert", hunk=1)
    chat.set_mode("workspace-write")
    model.will_hang()
    chat.start("Wait")
    assert file.refusal("revert", hunk=1) == "stop the running turn before reverting"
    assert (folder / "a.txt").read_text() == mine
    assert not Restore.objects.exists()


def test_comments_go_to_the_model_with_path_lines_and_quote(chat, model, file):
    file.post("add_comment", side="new", first_line=6, last_line=5, text="Why five?")
    file.post("add_comment", side="old", first_line=25, last_line=25, text="Keep this")
    assert [comment["text"] for comment in file.notes()["comments"]] == ["Why five?", "Keep this"]
    chat.send("Please")
    assert r"a.txt, lines 5-6:\n> five\n> line 6\nWhy five?" in model.last_seen
    assert r"a.txt, line 25 (before the change):\n> line 25\nKeep this" in model.last_seen
    assert file.notes()["comments"] == []


def test_comment_is_not_drawn_on_another_turns_different_lines(chat, model, file):
    later = Reviewed(chat, "a.txt", turn_editing(chat, model, "a.txt", ("five", "5")))
    file.post("add_comment", side="new", first_line=5, last_line=5, text="Spelled out?")
    assert later.notes()["comments"] == []


def test_comment_needs_real_lines_and_some_text(file):
    lines = {"side": "new", "first_line": 5, "last_line": 5, "text": "Hm"}
    assert "no such lines" in file.refusal("add_comment", **lines | {"last_line": 31})
    assert "no such lines" in file.refusal("add_comment", **lines | {"first_line": 0})
    assert "has no lines" in file.refusal("add_comment", **lines | {"side": "both"})
    assert "is empty" in file.refusal("add_comment", **lines | {"text": " "})
    assert "longer than" in file.refusal("add_comment", **lines | {"text": "x" * 5001})
    assert not Comment.objects.exists()


def test_each_hunk_links_to_the_step_that_wrote_it(chat, file):
    edits = chat.turns[0].steps.filter(tool="edit").order_by("pk")
    for origin, step in zip(file.notes()["origins"].values(), edits, strict=True):
        assert origin["words"] == "Edit in turn 1"
        assert chat.client.get(origin["url"]).url.endswith(f"show=step-{step.pk}")


def test_hunk_from_a_code_step_links_to_that_step(chat):
    step = chat.call("run_code", code='await write(file_path="b", content="x")', description="Write")
    origin = Reviewed(chat, "b", chat.turns[0]).notes()["origins"]["0"]
    assert chat.client.get(origin["url"]).url.endswith(f"show=step-{step.pk}")


def test_hunk_that_no_file_step_wrote_has_no_step(chat, model, folder):
    assert Reviewed(chat, "b", turn_changing(chat, model, folder, {"b": "x"})).notes()["origins"] == {"0": None}
