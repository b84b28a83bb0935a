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

# For each ignored file or folder. Work that git does not ignore is backed up whatever its size.
IGNORED_BYTES = 20 * 1024 * 1024
IGNORED_FILES = 2000
NESTED = "it is or holds a submodule or a nested repository"
TOO_LARGE = f"git ignores it, and it holds over {IGNORED_BYTES // 2**20} MiB or {IGNORED_FILES:,} files"
BACKUP_AUTHOR = {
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
    for letters, shown in worktrees.status(git, "--ignored=matching", "--ignore-submodules=dirty"):
        if letters == b"!!":
            _add_ignored(found, git.folder, Path(shown))
        elif shown.endswith("/"):
            found.cannot_keep[Path(shown)] = NESTED
        else:
            found.uncommitted.append(Path(shown))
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


def _add_ignored(found: Contents, root: Path, top: Path) -> None:
    names = []
    size = 0
    for name, status in _files_under(root, top):
        names.append(name)
        size += status.st_size
        if ".git" in name.parts:
            found.cannot_keep[top] = NESTED
            return
        if size > IGNORED_BYTES or len(names) > IGNORED_FILES:
            found.cannot_keep[top] = TOO_LARGE
            return
    found.ignored += names


def _files_under(root: Path, name: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield the files at or under a name, following no link."""
    with suppress(FileNotFoundError):
        status = os.lstat(root / name)
        if not stat.S_ISDIR(status.st_mode):
            yield name, status
            return
        for child in os.listdir(root / name):
            yield from _files_under(root, name / child)


def commits_only_on(git: Git, head: str, branch: str) -> int:
    """Count the commits up to `head` that no other branch, tag or remote has."""
    others = [f"--exclude={branch}", "--branches", "--tags", "--remotes"]
    return int(git.line("rev-list", "--count", head, "--not", *others, "--"))


def commit_on(git: Git, head: str, tree: str) -> str:
    """Commit a tree on top of `head`, on no branch."""
    message = "What was staged when this worktree was removed"
    return git.with_variables(**BACKUP_AUTHOR).line("commit-tree", "--no-gpg-sign", "-p", head, "-m", message, tree)


def backup_ref(backup: Path) -> str:
    return f"refs/oda/kept/{backup.name}"


def back_up(git: Git, root: Path, backup: Path, commit: str, names: Sequence[Path]) -> None:
    """Back up the commit under a ref, and the files as plain copies, since git's filters would change their bytes."""
    backup.mkdir(parents=True)
    try:
        _flush(backup, worktrees.mirror(root, backup, names))
        git.run("update-ref", backup_ref(backup), commit)
    except BaseException:
        delete_folder(backup)
        raise


def _flush(backup: Path, names: set[Path]) -> None:
    """Flush the copies to disk: the originals are about to go, and a power cut must not take both."""
    for path in (backup / name for name in names):
        if not path.is_symlink():
            with path.open("rb") as file:
                os.fsync(file.fileno())
    for folder in {backup.parent, *(backup / above for name in names for above in name.parents)}:
        disk.flush_folder(folder)


def aside(root: Path) -> Path:
    """Where a worktree's folder lies while it is being deleted."""
    return root.with_name(f".removed-{root.name}")


def set_aside(root: Path) -> None:
    """Rename the folder, so that a crash while it is deleted cannot leave half a worktree in its place."""
    if root.exists():
        delete_folder(aside(root))
        root.rename(aside(root))


def take_away(git: Git, root: Path) -> None:
    set_aside(root)
    delete_folder(aside(root))
    git.try_run("worktree", "remove", "--force", "--force", str(root))


def put_back(git: Git, root: Path, backup: Path, names: Sequence[Path], *, branch: str, locked: bool) -> None:
    """Restore a backup into the empty folder `root`. If its branch has moved on or is in use, HEAD is detached."""
    head = git.line("rev-parse", f"{backup_ref(backup)}^")
    if branch:
        git.try_run("update-ref", f"refs/heads/{branch}", head, "")
    options = ["--quiet", "--no-checkout", "--detach", "--force", "--force"]
    if locked:
        options.append("--lock")
    git.run("worktree", "add", *options, "--", str(root), head)
    inside = git.at(root)
    inside.run("read-tree", "--reset", "-u", backup_ref(backup), seconds=worktrees.CHECKOUT_SECONDS)
    if branch and _is_free_at(git, branch, head):
        inside.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    worktrees.mirror(backup, root, names)


def _is_free_at(git: Git, branch: str, commit: str) -> bool:
    return git.line("for-each-ref", "--format=%(objectname)%(worktreepath)", f"refs/heads/{branch}") == commit


def drop_branch_if_at(git: Git, branch: str, commit: str) -> None:
    if _is_free_at(git, branch, commit):
        git.try_run("update-ref", "-d", f"refs/heads/{branch}", commit)


def delete_folder(folder: Path) -> None:
    """Delete a folder, even with the read-only folders that some tools leave in it."""
    for parent, folders, _ in os.walk(folder):
        for name in folders:
            inner = Path(parent, name)
            if not inner.is_symlink() and not os.access(inner, os.R_OK | os.W_OK | os.X_OK):
                with suppress(OSError):
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
