"""Random trees and edits, judged by git and by the bytes on disk."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from review_app.diffs import patch
from review_app.restoring import restore
from tests.review_app.chat import GIT, Chat, access_to
from tests.support.git import git

NAMES = ["a", "b.txt", "d/a", "d/e/f", "-x", "账单", 'sp ace"\\', "new\nline\t", os.fsdecode(b"\xff")]
lines = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n", b"a\r\n", b"\xe9\n", b"-- x\n"]), max_size=25)
texts = st.builds(lambda body, end: b"".join(body) + end, lines, st.sampled_from([b"", b"", b"end"]))
binaries = st.binary(max_size=80).map(lambda content: b"\0" + content)
entries = st.one_of(
    st.tuples(st.sampled_from([0o644, 0o644, 0o755]), st.one_of(texts, texts, binaries)),
    st.tuples(st.just(0o644), texts),
    st.tuples(st.just("link"), st.sampled_from([b"nowhere", b"../out"])),
)
trees = st.dictionaries(st.sampled_from(NAMES), entries, max_size=7)


def new_chat(owner, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    git(folder, "init", "-q")
    return Chat(owner.pk, access_to(folder)), folder


def plant(folder, tree):
    for path in folder.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, (mode, content) in tree.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if mode == "link":
            os.symlink(content, path)
        else:
            path.write_bytes(content)
            path.chmod(mode)


def tree_id(folder):
    git(folder, "add", "-A")
    return git(folder, "write-tree").strip()


@pytest.mark.slow
@settings(max_examples=25)
@given(before=trees, after=trees, folder_becomes_file=st.booleans())
def test_card_equals_gits_numstat_and_the_patch_applies(owner, scratch, before, after, folder_becomes_file):
    if folder_becomes_file:
        after = {name.partition("/")[0]: entry for name, entry in after.items()}
    chat, folder = new_chat(owner, scratch)
    plant(folder, before)
    old = tree_id(folder)
    with chat.turn() as turn:
        plant(folder, after)
    new = tree_id(folder)
    numstat = git(folder, "diff", "--numstat", "--no-renames", "-z", old, new).split("\0")[:-1]
    rows = [
        f"{row.added}\t{row.removed}\t".replace("None", "-") + str(row.path.relative_to(folder))
        for row in turn.card_files()
    ]
    assert (rows, turn.problem) == (numstat, "")
    plant(folder, before)
    git(folder, "apply", "--allow-empty", stdin=patch.build([turn]).data)
    assert tree_id(folder) == new


@pytest.mark.slow
@settings(max_examples=30)
@given(before=texts, after=texts, order=st.randoms(use_true_random=False))
def test_reverting_every_hunk_in_any_order_gives_the_original_bytes(owner, scratch, before, after, order):
    assume(before != after)
    chat, folder = new_chat(owner, scratch)
    diff = chat.diff_of("f", before, after)
    indexes = list(range(len(diff.comparison().hunks)))
    order.shuffle(indexes)
    for index in indexes:
        chat.revert(diff, index)
    assert (folder / "f").read_bytes() == before


@settings(max_examples=20)
@given(before=trees, during=trees, steps=st.dictionaries(st.sampled_from(NAMES), texts), later=trees, ask=st.booleans())
def test_restore_then_undo_loses_no_bytes(owner, scratch, before, during, steps, later, ask):
    chat, folder = new_chat(owner, scratch)
    plant(folder, before)
    at_message = tree_id(folder)
    with chat.turn():
        plant(folder, during)
        steps = {name: content for name, content in steps.items() if not (folder / name).is_symlink()}
        for name, content in steps.items():
            chat.write(name, content)
    stepped = {name: (during.get(name, [0o644])[0], content) for name, content in steps.items()}
    plant(folder, during | stepped | later)
    persons = tree_id(folder)
    done = chat.rewind(everything=ask)
    if ask:
        assert done.report().skipped == []
        assert chat.plan() == []
        assert later or tree_id(folder) == at_message
    else:
        for name, (mode, content) in later.items():
            if mode != "link" and content != steps.get(name):
                assert (folder / name).read_bytes() == content
    if done.can_undo:
        restore.undo(done, chat.access, GIT)
    assert tree_id(folder) == persons
