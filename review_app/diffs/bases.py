"""The commit that a checkout's files are compared with: its last one, or where its branch left its base."""

import os
from dataclasses import dataclass

from review_app.diffs.git_reader import GitReader
from review_app.errors import Refusal
from review_app.recording.snapshots import repository

LOCAL = "refs/heads/"
REMOTE = "refs/remotes/origin/"
USUAL_BASES = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Base:
    commit: str
    branch: str = ""

    @property
    def name(self) -> str:
        branch = os.fsencode(self.branch).decode(errors="backslashreplace")
        return f"{branch} at {self.commit[:7]}" if branch else f"commit {self.commit[:7]}"


def last_commit(git: GitReader) -> Base:
    if commit := repository.checked_out_commit(git.root):
        return Base(commit)
    if os.path.lexists(git.common / "reftable"):
        raise Refusal("This repository keeps its branches in the reftable format, which the review cannot read.")
    raise Refusal("This repository has no commit yet, so there is nothing to compare with. Make a first commit.")


def of_branch(git: GitReader, recorded: Base | None = None) -> Base:
    """`recorded` is what the branch is known to have started from. Without it, the base is the default branch."""
    head = last_commit(git).commit
    name = recorded.branch if recorded else _default_branch(git)
    tips = _tips(git, name)
    if recorded:
        tips.setdefault("", recorded.commit)
    if not tips:
        raise Refusal(
            f"This branch has no base: it is {name} itself, and origin has no copy of it. Choose Uncommitted changes."
        )
    commit = git.merge_base(head, tips.values())
    if not commit:
        raise Refusal(
            f"This branch shares no commit with {name or 'its base'}. In a shallow clone, run git fetch --unshallow."
        )
    return Base(commit, next(iter(tips)))


def _default_branch(git: GitReader) -> str:
    named_by_origin = repository.ref_named_in(git.common / REMOTE / "HEAD").removeprefix(REMOTE)
    for name in filter(None, (named_by_origin, *USUAL_BASES)):
        if any(repository.commit_of(git.common, place + name) for place in (LOCAL, REMOTE)):
            return name
    raise Refusal(
        "This branch has no base: the repository has no main, master, trunk or develop, and origin names no default "
        "branch. Run git remote set-head origin --auto, or choose Uncommitted changes."
    )


def _tips(git: GitReader, name: str) -> dict[str, str]:
    """The branch here and on origin, since either may be behind the other. A branch is never its own base."""
    checked_out = repository.ref_named_in(repository.git_folder(git.root) / "HEAD")
    refs = {name: LOCAL + name, f"origin/{name}": REMOTE + name}
    commits = {label: repository.commit_of(git.common, ref) for label, ref in refs.items() if ref != checked_out}
    return {label: commit for label, commit in commits.items() if commit}
