"""Removes a worktree so that it can be brought back: a ref holds its commit and index, and a folder its other files."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from review_app.git import worktrees
from review_app.repository.running import Git, fields
from review_app.state import REPOSITORY
from review_app.storage import disk

# For each ignored file or folder. Work that git does not ignore is kept whatever its size.
IGNORED_BYTES = 20 * 1024 * 1024
IGNORED_FILES = 2000
NESTED = "it is or holds a submodule or a nested repository"
TOO_LARGE = f"git ignores it, and it holds over {IGNORED_BYTES // 2**20} MiB or {IGNORED_FILES:,} files"
KEEPER = {
    "GIT_AUTHOR_NAME": "Oda",
    "GIT_AUTHOR_EMAIL": "oda@localhost",
    "GIT_COMMITTER_NAME": "Oda",
    "GIT_COMMITTER_EMAIL": "oda@localhost",
}


@dataclass
class Contents:
    """What a worktree holds beside its commit."""

    uncommitted: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)
    cannot_keep: dict[Path, str] = field(default_factory=dict)


def contents(git: Git) -> Contents:
    found = Contents()
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"]
    listed = git.with_variables(GIT_OPTIONAL_LOCKS="0").run("status", *options, "--ignore-submodules=dirty")
    for record in fields(listed):
        name = Path(os.fsdecode(record[3:]))
        if record.startswith(b"!!"):
            _add_ignored(found, git.folder, name)
        elif record.endswith(b"/"):
            found.cannot_keep[name] = NESTED
        else:
            found.uncommitted.append(name)
    for record in fields(git.run("ls-files", "-z", "--stage", "-v")):
        details, _, written_name = record.partition(b"\t")
        tag, mode = details.split()[:2]
        name = Path(os.fsdecode(written_name))
        if int(mode, 8) == REPOSITORY:
            if any(_files_under(git.folder, name)):
                found.cannot_keep[name] = NESTED
        elif tag != b"H" and os.path.lexists(git.folder / name):
            # Git has been told not to look at this file, so its status says nothing.
            found.uncommitted.append(name)
    return found


def _add_ignored(found: Contents, root: Path, entry: Path) -> None:
    names = []
    size = 0
    for name, status in _files_under(root, entry):
        names.append(name)
        size += status.st_size
        if ".git" in name.parts:
            found.cannot_keep[entry] = NESTED
            return
        if size > IGNORED_BYTES or len(names) > IGNORED_FILES:
            found.cannot_keep[entry] = TOO_LARGE
            return
    found.ignored += names


def _files_under(root: Path, name: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Follows no link."""
    with suppress(FileNotFoundError):
        status = os.lstat(root / name)
        if not stat.S_ISDIR(status.st_mode):
            yield name, status
            return
        for child in os.listdir(root / name):
            yield from _files_under(root, name / child)


def disk_use(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def commits_only_on(git: Git, head: str, branch: str) -> int:
    """Those that no other branch, tag or remote has."""
    others = [f"--exclude={branch}", "--branches", "--tags", "--remotes"]
    return int(git.line("rev-list", "--count", head, "--not", *others, "--"))


def commit_on(git: Git, head: str, tree: str) -> str:
    """It belongs to no branch."""
    message = "What was staged when this worktree was removed"
    return git.with_variables(**KEEPER).line("commit-tree", "--no-gpg-sign", "-p", head, "-m", message, tree)


def kept_ref(kept: Path) -> str:
    return f"refs/oda/kept/{kept.name}"


def keep(git: Git, root: Path, kept: Path, commit: str, names: Sequence[Path]) -> None:
    """Copies the bytes themselves, which git's filters and line endings would change."""
    kept.mkdir(parents=True)
    try:
        _flush(kept, worktrees.mirror(root, kept, names))
        git.run("update-ref", kept_ref(kept), commit)
    except BaseException:
        delete_folder(kept)
        raise


def _flush(kept: Path, names: set[Path]) -> None:
    """The originals are about to go, so a power cut must not take the copies too."""
    for path in (kept / name for name in names):
        if not path.is_symlink():
            with path.open("rb") as file:
                os.fsync(file.fileno())
    for folder in {kept.parent, *(kept / above for name in names for above in name.parents)}:
        disk.flush_folder(folder)


def aside(root: Path) -> Path:
    """Where a worktree's folder lies while it is being deleted."""
    return root.with_name(f".removed-{root.name}")


def set_aside(root: Path) -> None:
    """The folder leaves its place at once, so that a crash cannot leave half a worktree there."""
    if root.exists():
        delete_folder(aside(root))
        root.rename(aside(root))


def take_away(git: Git, root: Path) -> None:
    set_aside(root)
    delete_folder(aside(root))
    git.try_run("worktree", "remove", "--force", "--force", str(root))


def put_back(git: Git, root: Path, kept: Path, names: Sequence[Path], *, branch: str, locked: bool) -> None:
    """Into the empty folder `root`. If the branch has moved on or is in use, HEAD is detached at the old commit."""
    head = git.line("rev-parse", f"{kept_ref(kept)}^")
    if branch:
        git.try_run("update-ref", f"refs/heads/{branch}", head, "")
    options = ["--quiet", "--no-checkout", "--detach", "--force", "--force"]
    if locked:
        options.append("--lock")
    git.run("worktree", "add", *options, "--", str(root), head)
    inside = git.at(root)
    inside.run("read-tree", "--reset", "-u", kept_ref(kept), seconds=worktrees.CHECKOUT_SECONDS)
    if branch and _is_free_at(git, branch, head):
        inside.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    worktrees.mirror(kept, root, names)


def _is_free_at(git: Git, branch: str, commit: str) -> bool:
    return git.line("for-each-ref", "--format=%(objectname)%(worktreepath)", f"refs/heads/{branch}") == commit


def drop_branch_if_at(git: Git, branch: str, commit: str) -> None:
    if _is_free_at(git, branch, commit):
        git.try_run("update-ref", "-d", f"refs/heads/{branch}", commit)


def delete_folder(folder: Path) -> None:
    """Some tools leave read-only folders behind."""
    for parent, folders, _ in os.walk(folder):
        for name in folders:
            inner = Path(parent, name)
            if not inner.is_symlink() and not os.access(inner, os.R_OK | os.W_OK | os.X_OK):
                with suppress(OSError):
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
