"""Removes a worktree so that it can be brought back: a ref holds its commit and index, and a folder its other files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from review_app.git import ignored, submodules, worktrees
from review_app.git.copying import delete_folder, files_under, mirror
from review_app.git.trees import CHECKOUT_SECONDS
from review_app.repository import branch_state
from review_app.repository.running import Git
from review_app.storage import disk

NESTED = "it is or holds a submodule or a nested repository"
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


def contents(git: Git, folder: Path) -> Contents:
    """Return what the worktree holds. A submodule with nothing beyond the one in `folder` needs no keeping."""
    found = Contents(cannot_keep=dict.fromkeys(submodules.with_own_work(git, folder), NESTED))
    for letters, shown in branch_state.status(git, "--ignored=matching", "--ignore-submodules=dirty"):
        if letters == b"!!":
            _add_ignored(found, git.folder, Path(shown))
        elif not shown.endswith("/"):
            found.uncommitted.append(Path(shown))
    found.uncommitted += [name for name in sorted(branch_state.flagged(git)) if os.path.lexists(git.folder / name)]
    return found


def _add_ignored(found: Contents, root: Path, top: Path) -> None:
    names = []
    size = 0
    for name, status in files_under(root, top):
        names.append(name)
        size += status.st_size
        if ".git" in name.parts:
            found.cannot_keep[top] = NESTED
            return
        if size > ignored.MOST_BYTES or len(names) > ignored.MOST_FILES:
            found.cannot_keep[top] = ignored.TOO_LARGE
            return
    found.ignored += names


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
        _flush(backup, mirror(root, backup, names))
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
    worktrees.forget(git, root)


def put_back(git: Git, root: Path, backup: Path, names: Sequence[Path], *, branch: str, locked: bool) -> None:
    """Restore a backup into the empty folder `root`. If its branch has moved on or is in use, HEAD is detached."""
    head = git.line("rev-parse", f"{backup_ref(backup)}^")
    if branch:
        git.try_run("update-ref", f"refs/heads/{branch}", head, "")
    worktrees.add(git, root, head, ["--no-checkout", "--detach", "--force", "--force"], locked=locked)
    inside = git.at(root)
    inside.run("read-tree", "--reset", "-u", backup_ref(backup), seconds=CHECKOUT_SECONDS)
    if branch and _is_free_at(git, branch, head):
        inside.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    mirror(backup, root, names)
    worktrees.add_submodules(git, root, backup_ref(backup))


def _is_free_at(git: Git, branch: str, commit: str) -> bool:
    return git.line("for-each-ref", "--format=%(objectname)%(worktreepath)", f"refs/heads/{branch}") == commit


def drop_branch_if_at(git: Git, branch: str, commit: str) -> None:
    if _is_free_at(git, branch, commit):
        git.try_run("update-ref", "-d", f"refs/heads/{branch}", commit)
