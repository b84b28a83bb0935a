import os
import shutil

import pytest
from django.core.management import CommandError

from review_app.errors import Refusal
from review_app.models import Restore
from review_app.storage import journal
from sessions_app.actions.worktrees import applying, creation
from sessions_app.runner.stages import briefing
from tests.support.committing import oda
from tests.support.git import commit_all, git

LINES = "".join(f"line {number}\n" for number in range(1, 10))


def files_in(folder):
    paths = [path for path in folder.rglob("*") if ".git" not in path.parts[len(folder.parts) :] and path.is_file()]
    return {str(path.relative_to(folder)): (path.read_bytes(), path.lstat().st_mode) for path in paths}


def replace_in(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


def test_an_apply_merges_all_kinds_of_change_and_then_only_what_is_new(chat, folder):
    (folder / "old").mkdir()
    (folder / ".gitattributes").write_text("crlf.txt text=auto\n")
    for name in ("shared.txt", "script", "old/gone", "swapped"):
        (folder / name).write_text(LINES)
    (folder / "crlf.txt").write_bytes(LINES.replace("\n", "\r\n").encode())
    commit_all(folder)
    (folder / "carried").write_text("mine\n")
    tree = creation.create_for(chat.session).folder
    for name in ("shared.txt", "crlf.txt"):
        replace_in(folder / name, b"line 1", b"mine")
        replace_in(tree / name, b"line 9", b"agent")
    (folder / "carried").unlink()
    (tree / "script").chmod(0o755)
    shutil.rmtree(tree / "old")
    (tree / "swapped").unlink()
    (tree / "swapped").mkdir()
    (tree / "swapped/caf\udce9.bin").write_bytes(b"\0\1")
    commit_all(tree)
    (tree / "link").symlink_to("nowhere")
    before = files_in(folder)
    index = (folder / ".git/index").read_bytes()

    report = oda("apply", chat.id)

    written = ["crlf.txt", "link", "script", "shared.txt", r"swapped/caf\xe9.bin"]
    assert report == {"restored": written, "deleted": ["old/gone", "swapped"], "skipped": []}
    merged = LINES.replace("line 1", "mine").replace("line 9", "agent")
    assert (folder / "shared.txt").read_text() == merged
    assert (folder / "crlf.txt").read_bytes() == merged.replace("\n", "\r\n").encode()
    assert (folder / "swapped/caf\udce9.bin").read_bytes() == b"\0\1"
    assert os.access(folder / "script", os.X_OK)
    assert os.readlink(folder / "link") == "nowhere"
    assert not (folder / "old").exists()
    assert not (folder / "carried").exists()
    assert (folder / ".git/index").read_bytes() == index
    assert "Applied to your folder" in chat.page()

    oda("undo", chat.id)
    assert files_in(folder) == before
    assert (tree / "link").is_symlink()
    assert oda("apply", chat.id) == report

    replace_in(folder / "shared.txt", b"agent", b"mine again")
    replace_in(tree / "shared.txt", b"line 5", b"new")
    assert oda("apply", chat.id)["restored"] == ["shared.txt"]
    assert (folder / "shared.txt").read_text() == merged.replace("agent", "mine again").replace("line 5", "new")
    assert briefing.differing_files(chat.version) == []


@pytest.mark.slow
def test_a_conflict_writes_nothing_and_the_agent_resolves_it_in_the_worktree(chat, folder, model):
    tree = creation.create_for(chat.session).folder
    (folder / "README.md").write_text("# Mine\n")
    (tree / "README.md").write_text("# Theirs\n")
    (tree / "harmless").write_text("new\n")
    before = files_in(folder)

    with pytest.raises(CommandError, match=r"README\.md: the same lines changed on both sides"):
        oda("apply", chat.id)
    assert "Let Oda resolve it" in chat.get("apply_dialog", 1)
    chat.post("resolve_conflicts", 1)
    chat.wait()

    assert "# Mine\n=======\n# Theirs\n" in (tree / "README.md").read_text()
    assert "README.md: both sides are now in it" in chat.version.path_entries().get(type="message").text
    assert "still has conflict markers" in chat.refusal("apply", 1)
    assert files_in(folder) == before
    (tree / "README.md").write_text("# Ours\n")
    chat.post("apply", 1)
    assert (folder / "README.md").read_text() == "# Ours\n"


@pytest.mark.slow
def test_an_apply_that_cannot_be_whole_changes_nothing(chat, folder, scratch):
    tree = creation.create_for(chat.session).folder
    (tree / "A-first").write_text("new\n")
    (tree / "README.md").write_text("# Theirs\n")
    (folder / "README.md").chmod(0o444)
    before = files_in(folder)

    assert "read-only. Nothing changed" in chat.refusal("apply", 1)
    assert "changed since this preview" in chat.refusal("apply", 1, fingerprint="earlier")
    (folder / ".git/MERGE_HEAD").touch()
    assert "A merge is under way" in chat.get("apply_dialog", 1)
    (folder / ".git/MERGE_HEAD").unlink()
    (tree / "docs").mkdir()
    (tree / "docs/new").touch()
    (folder / "docs").symlink_to(scratch)
    assert "in its way" in chat.refusal("apply", 1)
    shutil.rmtree(tree)
    assert "worktree is missing" in chat.refusal("apply", 1)
    (folder / "docs").unlink()
    assert files_in(folder) == before


@pytest.mark.slow
def test_an_apply_that_dies_halfway_reports_truly_and_the_next_brings_the_rest(chat, folder, monkeypatch):
    tree = creation.create_for(chat.session).folder
    for name in "ab":
        (tree / name).write_text(name)
    put = journal.put

    def die_at_the_second(entry, *rest, **options):
        if entry.path.name == "b":
            raise SystemExit
        put(entry, *rest)

    monkeypatch.setattr(journal, "put", die_at_the_second)
    with pytest.raises(SystemExit):
        applying.apply(chat.version)
    monkeypatch.undo()

    assert applying.apply(chat.version).restored == ["b"]
    first = Restore.objects.earliest("pk").report()
    assert (first.restored, [name for name, _ in first.skipped]) == (["a"], ["b"])


def test_an_ordinary_account_applies_in_a_granted_repository_and_a_nested_one_is_named(make_chat, outsider, folder):
    chat = make_chat(outsider, folder)
    with pytest.raises(Refusal, match="there already"):
        applying.apply(chat.version)
    tree = creation.create_for(chat.session).folder
    (tree / "README.md").write_text("# Theirs\n")
    git(tree, "init", "-q", "nested")
    commit_all(tree / "nested")

    report = applying.apply(chat.version)

    assert (report.restored, [name for name, _ in report.skipped]) == (["README.md"], ["nested"])
    assert (folder / "README.md").read_text() == "# Theirs\n"


@pytest.mark.slow
def test_the_person_picks_a_side_where_files_cannot_be_merged(chat, folder):
    for name in ("logo", "icon", "dropped"):
        (folder / name).write_bytes(b"\0base")
    commit_all(folder)
    tree = creation.create_for(chat.session).folder
    for name in ("logo", "icon", "dropped"):
        (folder / name).write_bytes(b"\0mine")
        (tree / name).write_bytes(b"\0agent")
    (tree / "dropped").unlink()
    (folder / "logo").chmod(0o600)
    before = files_in(folder)
    plan = applying.plan(chat.version)
    keys = {item.shown: item.key for item in plan.conflicts}
    choices = {keys["logo"]: "worktree", keys["icon"]: "folder", "fingerprint": plan.fingerprint}
    assert "dropped: deleted in the worktree" in chat.refusal("apply", 1, **choices)
    choices[keys["dropped"]] = "worktree"
    (folder / "logo").write_bytes(b"\0newer")
    assert "changed since this preview" in chat.refusal("apply", 1, **choices)
    (folder / "logo").write_bytes(b"\0mine")

    chat.post("apply", 1, **choices)

    expected = before | {"logo": (b"\0agent", 0o100600)}
    del expected["dropped"]
    assert files_in(folder) == expected
    assert "you chose to keep yours" in chat.page()
    assert [item.shown for item in applying.plan(chat.version).conflicts] == ["icon"]
    chat.undo_restore()
    assert files_in(folder) == before


def test_bring_back_refuses_a_file_that_i_chose_to_keep(chat, folder):

    tree = creation.create_for(chat.session).folder
    (folder / "logo").write_bytes(b"\0mine")
    (tree / "logo").write_bytes(b"\0agent")
    (tree / "new.txt").write_text("new")
    plan = applying.plan(chat.version)
    chat.post("apply", 1, **{plan.conflicts[0].key: "folder"})
    note = chat.version.path_entries().exclude(restore=None).last()
    chat.client.post(chat.url("bring_back", 1, note.seq, note.restore.files.get(written=False).pk))
    assert (folder / "logo").exists()


def test_edits_to_neighbouring_lines_apply(chat, folder):
    (folder / "shared").write_text(LINES)
    tree = creation.create_for(chat.session).folder
    replace_in(folder / "shared", b"line 4", b"mine")
    replace_in(tree / "shared", b"line 5", b"agent")
    assert applying.apply(chat.version).restored == ["shared"]
    assert (folder / "shared").read_text() == LINES.replace("line 4", "mine").replace("line 5", "agent")
