"""Reads HEAD, branches and the stash, in whichever format the repository stores them.

Git reads them from a private copy, so no link or setting in the repository can lead it elsewhere. Its answer is
cached by the copied bytes, so no process starts while they stay the same.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.repository import layout, private_git
from review_app.repository.running import Git, fields
from review_app.state import REPOSITORY, State, digest

BRANCHES = "refs/heads/"
REMOTES = "refs/remotes/"
TAGS = "refs/tags/"
STASH = "refs/stash"
# What the file HEAD holds where a reftable has the real one.
IN_A_REFTABLE = "refs/heads/.invalid"
MOST_BYTES = 64 * 1024 * 1024
CACHED_ANSWERS = 256


@dataclass(frozen=True)
class Refs:
    head: str = ""
    """The commit that is checked out. Empty before the first one."""
    branch: str = ""
    """Empty for a detached HEAD."""
    commits: dict[str, str] = field(default_factory=dict)
    """Each ref's commit, by its full name."""
    targets: dict[str, str] = field(default_factory=dict)
    """Where each ref points, if it is a symbolic one."""
    stash: dict[str, str] = field(default_factory=dict)
    """Each commit's description."""
    problem: str = ""
    """Why nothing could be read."""

    @property
    def branches(self) -> dict[str, str]:
        return {ref.removeprefix(BRANCHES): commit for ref, commit in self.commits.items() if ref.startswith(BRANCHES)}

    def checked(self) -> "Refs":
        if self.problem:
            raise Refusal(f"Git could not read this repository's branches: {self.problem}")
        return self


_answers: dict[str, Refs] = {}


def of_workspace(access: Access, *, with_remotes: bool = False) -> Refs:
    """Return the refs of the repository around the workspace. There are none outside git."""
    root = layout.find_root(access)
    if root is None:
        return Refs()
    if not (access.may_read(layout.git_folder(root)) and access.may_read(layout.common_folder(root))):
        return Refs(problem="it keeps them in a folder that is closed to your account.")
    return read(root, [BRANCHES, REMOTES] if with_remotes else [BRANCHES])


def read(root: Path, folders: Sequence[str] = (BRANCHES,), *, stash_for: Access | None = None) -> Refs:
    """Return HEAD and the refs in `folders`. With `stash_for` also the stash, if that account may read its objects."""
    try:
        files = _ref_files(root, folders)
        key = digest(repr([folders, {name: digest(data) for name, data in files.items()}]).encode())
        found = _answers.get(key)
        # The stash is read through its objects, which may have gone or come back.
        if found is None or (stash_for and STASH in found.commits):
            found = _ask_git(root, files, folders, stash_for)
    except (Refusal, OSError) as problem:
        return Refs(problem=str(problem))
    if len(_answers) >= CACHED_ANSWERS:
        _answers.clear()
    _answers[key] = found
    return found


def heads_of_other_checkouts(own: Path, common: Path) -> dict[Path, str]:
    """Return the HEAD files of the repository's other checkouts, each with the ref that is checked out there."""
    found = {}
    for head in {common / "HEAD", *common.glob("worktrees/*/HEAD")} - {own / "HEAD"}:
        found[head] = os.fsdecode(layout.read_small(head)).removeprefix("ref: ").strip()
        if found[head] == IN_A_REFTABLE:
            checkout = layout.resolved(head.parent, layout.read_small(head.parent / "gitdir")).parent
            found[head] = BRANCHES + read(checkout).branch
    return found


def nested_state(root: Path) -> State:
    """Return what stands for a nested repository on a card: it changes when its checked-out commit does."""
    return State(REPOSITORY, 0, digest(read(root).head.encode()))


def _ref_files(root: Path, folders: Sequence[str]) -> dict[str, bytes]:
    """Return the files that hold the refs, by their names in a copy. The checkout's own lie under `own/`."""
    own = layout.git_folder(root)
    common = layout.common_folder(root)
    loose = [name for folder in folders for name in _names_under(common, folder)]
    # Packing moves a ref from its own file to the packed list, so in this order none slips between the two.
    paths = {name: common / name for name in (*loose, STASH, "packed-refs", f"logs/{STASH}", *_tables_in(common))}
    paths |= {f"own/{name}": own / name for name in ("HEAD", *_tables_in(own))}
    files = {}
    room = MOST_BYTES
    for name, path in paths.items():
        if content := layout.read_small(path, room):
            files[name] = content
            room -= len(content)
    if not room:
        raise Refusal(f"they take over {MOST_BYTES // 2**20} MiB.")
    return files


def _names_under(git_folder: Path, folder: str) -> list[str]:
    walk = os.walk(git_folder / folder)
    return sorted(os.path.relpath(f"{parent}/{name}", git_folder) for parent, _, names in walk for name in names)


def _tables_in(git_folder: Path) -> list[str]:
    return _names_under(git_folder, "reftable")


def _ask_git(root: Path, files: dict[str, bytes], folders: Sequence[str], stash_for: Access | None) -> Refs:
    patterns = [*folders, STASH]
    with private_git.empty(root) as private:
        if layout.plain_settings(root, "refstorage", "reftable"):
            _require_listed_tables(files)
            private.configure({"extensions.refstorage": "reftable"})
            # Only this format keeps refs such as CHERRY_PICK_HEAD out of plain sight.
            patterns += ["--include-root-refs", "*_HEAD"]
        for name, content in (files | {"own/commondir": b".."}).items():
            private.write(name, content)
        git = private.git.with_variables(GIT_DIR=str(private.folder / "own"))
        listed = git.line("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *patterns)
        rows = [row.split(" ") for row in listed.split("\n") if row]
        commits = {ref: commit for ref, commit, _ in rows}
        checked_out = git.line("symbolic-ref", "--quiet", "HEAD", or_exit=1)
        head = commits.get(checked_out) or git.line("rev-parse", "--quiet", "--verify", "HEAD", or_exit=1)
        stash = {}
        if stash_for and STASH in commits:
            stash = _stash(git.with_variables(GIT_OBJECT_DIRECTORY=str(layout.readable_objects(root, stash_for))))
    return Refs(head, checked_out.removeprefix(BRANCHES), commits, {ref: target for ref, _, target in rows}, stash)


def _require_listed_tables(files: dict[str, bytes]) -> None:
    """Refuse a list that names a table outside the copy: one that was just compacted, or another repository's."""
    for folder in ("reftable", "own/reftable"):
        tables = os.fsdecode(files.get(f"{folder}/tables.list", b"")).split("\n")
        if any(f"{folder}/{table}" not in files for table in tables if table):
            raise Refusal("a table of theirs is missing. Try again.")


def _stash(git: Git) -> dict[str, str]:
    listed = fields(git.run("log", "--walk-reflogs", "-z", "--format=%H %gs", STASH, "--"))
    entries = (entry.decode(errors="backslashreplace").partition(" ") for entry in reversed(listed))
    return {commit: description for commit, _, description in entries}
