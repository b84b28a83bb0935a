"""Makes a worktree that behaves as the folder does."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import copying, ignored, submodules, trees
from review_app.git.trees import CHECKOUT_SECONDS
from review_app.repository import branch_state, layout, objects, refs
from review_app.repository.running import Git, GitFailed
from review_app.state import State

# Git-crypt looks for its keys in each checkout's own git folder.
GIT_CRYPT = "git-crypt"


@dataclass(frozen=True)
class Start:
    branch: str
    """Empty for a detached HEAD."""
    commit: str
    tree: str
    with_uncommitted: bool


def find_start(git: Git, access: Access, branch: str) -> Start:
    """Return what a new worktree starts from: the branch or, without one, the checkout as it is."""
    found = refs.of_workspace(access).checked()
    branch_state.require_writable(git.folder, access)
    if not branch:
        branch_state.require_settled(git.folder)
    elif branch not in found.branches:
        raise Refusal(f'There is no branch "{branch}" in {git.folder}. Pick another.')
    commit = found.branches.get(branch, found.head)
    if not commit:
        raise Refusal(f"The repository at {git.folder} has no commit yet, and a worktree needs one. Commit first.")
    tree = git.line("rev-parse", f"{commit}^{{tree}}")
    return Start(branch or found.branch, commit, tree, with_uncommitted=not branch)


def branches(git: Git) -> list[str]:
    """Return the branches' names, those with the newest commits first."""
    listed = git.run("for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", "refs/heads")
    return [os.fsdecode(name) for name in listed.split()]


def create(
    git: Git, access: Access, root: Path, branch: str, start: Start, imported: Iterable[Path]
) -> tuple[str, dict[Path, State]]:
    """Make a worktree of git's checkout in the empty folder `root`. Return the tree of its files, and its ignored ones.

    `imported` names the files that the project's instructions draw on.
    """
    carrying = access if start.with_uncommitted else None
    with ThreadPoolExecutor(2) as meanwhile:
        finding_ignored = meanwhile.submit(ignored.to_carry, git, imported)
        finding_uncommitted = meanwhile.submit(_uncommitted, git, carrying)
        # An ordinary account's other chats cannot see this folder, so their git would prune it as deleted.
        add(git, root, start.commit, ["--no-track", "-b", branch], locked=not access.trusted)
    uncommitted = finding_uncommitted.result()
    for_agents = _readable(git, access, finding_ignored.result())
    copying.mirror(git.folder, root, [*uncommitted, *for_agents])
    _mend_links(git.folder, root, for_agents)
    nested = add_submodules(git, root, start.commit, carrying)
    tree = start.tree
    with ThreadPoolExecutor(1) as meanwhile:
        listing = meanwhile.submit(ignored.listed, git.at(root))
        if uncommitted or nested:
            tree = trees.with_files(git.at(root), start.tree, [*uncommitted, *nested], source=root)
    return tree, ignored.states(root, listing.result())


def add(git: Git, root: Path, commit: str, options: list[str], *, locked: bool) -> None:
    """Run `git worktree add`. Git's garbage collection leaves a `locked` one alone where it cannot see the folder."""
    keys = layout.common_folder(git.folder) / GIT_CRYPT
    options = [*options, "--lock"] if locked else options
    if not keys.is_dir():
        git.run("worktree", "add", "--quiet", *options, "--", str(root), commit, seconds=CHECKOUT_SECONDS)
        return
    git.run("worktree", "add", "--quiet", "--no-checkout", *options, "--", str(root), commit)
    steps = [f'ln -s "$1" "$(git rev-parse --git-dir)/{GIT_CRYPT}"', "git checkout --quiet --force"]
    git.at(root).script("checkout", steps, str(keys), seconds=CHECKOUT_SECONDS)


def add_submodules(git: Git, root: Path, commit: str, carrying: Access | None = None) -> list[Path]:
    """Fill each submodule that git's checkout has filled, as a worktree of it, and return their names.

    With `carrying`, each is as it is there, with the uncommitted files which that access may read.
    """
    if not (root / ".gitmodules").exists():
        return []
    added = []
    for name, recorded in objects.submodules_in(git, commit).items():
        if not submodules.is_filled(git.folder / name) or (root / name).resolve() != root / name:
            continue
        inner = git.at(git.folder / name)
        revision = "HEAD" if carrying else f"{recorded}^{{commit}}"
        wanted = inner.line("rev-parse", "--quiet", "--verify", revision, or_exit=1)
        if wanted and not inner.program(["test", "-w", str(layout.common_folder(inner.folder))]).returncode:
            add(inner, root / name, wanted, ["--detach", "--force", "--force"], locked=False)
            copying.mirror(inner.folder, root / name, _uncommitted(inner, carrying))
            add_submodules(inner, root / name, wanted, carrying)
            added.append(name)
    return added


def _uncommitted(git: Git, carrying: Access | None) -> list[Path]:
    if carrying is None:
        return []
    listed = branch_state.status(git, "--ignore-submodules=all")
    return _readable(git, carrying, (Path(name) for _, name in listed if not name.endswith("/")))


def _readable(git: Git, access: Access, names: Iterable[Path]) -> list[Path]:
    """Leave out what the sandbox hides, such as a sign-in, since a copy of it would be readable."""
    return [name for name in names if access.may_read(git.folder / name)]


def _mend_links(source: Path, root: Path, names: Iterable[Path]) -> None:
    """Point each link that leads out of the repository, such as to shared skills, at the place that it meant."""
    for name in names:
        if (root / name).is_symlink() and not (target := (source / name).resolve()).is_relative_to(source):
            (root / name).unlink()
            (root / name).symlink_to(target)


def pin_start(git: Git, root: Path, commit: str, tree: str) -> None:
    """Keep what a worktree started from out of git's garbage collection."""
    commands = f"update refs/oda/base/{root.name} {commit}\nupdate refs/oda/start/{root.name} {tree}\n"
    git.run("update-ref", "--stdin", stdin=commands.encode())


def unpin_start(git: Git, root: Path) -> None:
    commands = f"delete refs/oda/base/{root.name}\ndelete refs/oda/start/{root.name}\n"
    git.try_run("update-ref", "--stdin", stdin=commands.encode())


def forget(git: Git, root: Path) -> None:
    """Take a worktree off git's list, and its submodules off theirs."""
    remove = "git worktree remove --force --force"
    steps = [
        f'{remove} "$ROOT" || true',
        'cd "$(git rev-parse --show-toplevel)"',
        f"""[ ! -f .gitmodules ] || git submodule foreach --recursive '{remove} "$ROOT/$displaypath" || true'""",
    ]
    with suppress(GitFailed):
        git.with_variables(ROOT=str(root)).script("worktree", steps)


def discard(git: Git, root: Path, branch: str) -> None:
    """Clear away a worktree that could not be finished. No chat has worked in it."""
    forget(git, root)
    git.try_run("update-ref", "-d", f"refs/heads/{branch}")
    unpin_start(git, root)
    copying.delete_folder(root)
