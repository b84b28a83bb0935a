"""Sets a repository's HEAD, refs, stash and index through git itself, which is confined by the caller."""

import os
from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

from review_app.repository import git_state, objects
from review_app.repository.git_state import BASE, HEAD, INDEX, INTENDED
from review_app.repository.refs import STASH
from review_app.repository.running import Git, as_fields

# No hook or monitor has a say, and a commit that is dropped stays in the reflog.
PLAINLY = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
REASON = ("-m", "oda: restore")


def set_refs(git: Git, moves: Mapping[str, tuple[bytes, bytes]]) -> None:
    """Move branches and tags, all or none, each only from the value that is given first. Empty stands for no ref."""
    commands = []
    for name, (old, new) in moves.items():
        absent = b"0" * len(old or new)
        commands += [b"update " + os.fsencode(name), new or absent, old or absent]
    git.run(*PLAINLY, "update-ref", *REASON, "--no-deref", "-z", "--stdin", stdin=as_fields(commands))


def set_value(git: Git, name: str, now: bytes, wanted: bytes) -> None:
    """Set HEAD, the index or the stash."""
    if name == INDEX:
        _set_index(git, now, wanted)
    elif name == STASH:
        _set_stash(git, now, wanted)
    elif wanted.startswith(b"refs/"):
        git.run(*PLAINLY, "symbolic-ref", *REASON, HEAD, os.fsdecode(wanted))
    else:
        git.run(*PLAINLY, "update-ref", *REASON, "--no-deref", HEAD, wanted.decode())


def _set_index(git: Git, now: bytes, wanted: bytes) -> None:
    old, new = (git_state.listing_of(INDEX, value) for value in (now, wanted))
    names = [name for name in old | new if name != BASE and old.get(name) != new.get(name)]
    leaving, coming = (
        [_Entry.of(file) for name in names for record in side.get(name, []) for file in _files_in(git, record)]
        for side in (old, new)
    )
    # Each name is cleared first, as it may be in conflict, or a file that becomes a folder.
    records = [b"0 %s\t%s" % (b"0" * len(entry.details.split()[1]), entry.name) for entry in leaving]
    records += [entry.details + b"\t" + entry.name for entry in coming if entry.tag != INTENDED]
    git.run(*PLAINLY, "update-index", "-z", "--index-info", stdin=as_fields(records))
    set_flags(git, {entry.name: entry.tag for entry in coming})
    intended = [entry.name for entry in coming if entry.tag == INTENDED]
    if there := [name for name in intended if os.path.lexists(git.folder / os.fsdecode(name))]:
        add = ["add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"]
        git.run(*PLAINLY, "--literal-pathspecs", *add, stdin=as_fields(there))


def set_flags(git: Git, tags: Mapping[bytes, bytes]) -> None:
    """Give files the flags that their letters in `git ls-files -v` stand for."""
    flagged = {
        "--skip-worktree": [name for name, tag in tags.items() if tag.upper() == b"S"],
        "--assume-unchanged": [name for name, tag in tags.items() if tag.islower()],
    }
    for flag, chosen in flagged.items():
        if chosen:
            git.run(*PLAINLY, "update-index", flag, "-z", "--stdin", stdin=as_fields(chosen))


class _Entry(NamedTuple):
    tag: bytes
    details: bytes
    """Its mode, object and stage."""
    name: bytes

    @classmethod
    def of(cls, record: bytes) -> "_Entry":
        details, _, name = record[2:].partition(b"\t")
        return cls(record[:1], details, name)


def _files_in(git: Git, record: bytes) -> list[bytes]:
    """Return the record or, where a sparse index has one for a whole folder, those of its files."""
    entry = _Entry.of(record)
    if not entry.name.endswith(b"/"):
        return [record]
    tree = objects.in_tree(git, entry.details.split()[1].decode())
    return [b"S %o %s 0\t%s" % (file.mode, file.blob.encode(), entry.name + name) for name, file in tree.items()]


def _set_stash(git: Git, now: bytes, wanted: bytes) -> None:
    """The stash changes only at its top, so it is cut back to where the two agree. Nothing goes unless all can come."""
    old, new = (list(git_state.listing_of(STASH, value).items()) for value in (now, wanted))
    kept = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))))
    for commit, _ in new[kept:]:
        git.run("cat-file", "-e", commit.decode())
    for _ in old[kept:]:
        git.run(*PLAINLY, "stash", "drop", "--quiet")
    if not kept:  # A stash whose log has expired still has its ref, and git logs no move to the same commit.
        git.run(*PLAINLY, "update-ref", "-d", STASH)
    for commit, (record, *_) in new[kept:]:
        words = os.fsdecode(record.rpartition(b"\t")[0]) or "Restored"
        git.run(*PLAINLY, "update-ref", "--create-reflog", "-m", words, STASH, commit.decode())
