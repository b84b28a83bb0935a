"""The commit that a checkout's files are compared with: its last one, or where its branch left its base."""

import os
from dataclasses import dataclass

from review_app.errors import Refusal
from review_app.repository.git_reader import GitReader
from review_app.repository.refs import BRANCHES, REMOTES, Refs

ORIGIN = f"{REMOTES}origin/"
USUAL_BASES = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Base:
    commit: str
    branch: str = ""

    @property
    def name(self) -> str:
        if not self.commit:
            return "the empty repository"
        branch = os.fsencode(self.branch).decode(errors="backslashreplace")
        return f"{branch} at {self.commit[:7]}" if branch else f"commit {self.commit[:7]}"


def last_commit(reader: GitReader) -> Base:
    return Base(reader.refs.head)


def of_branch(reader: GitReader, recorded: Base | None = None) -> Base:
    """Return where the branch left its base: the `recorded` one, or else the default branch."""
    head = reader.refs.head
    if not head:
        raise Refusal(
            "This repository has no commit yet, so there is no branch to compare. Choose Uncommitted changes."
        )
    name = recorded.branch if recorded else _default_branch(reader.refs)
    tips = tips_of(reader.refs, name)
    if recorded:
        tips.setdefault("", recorded.commit)
    if not tips:
        raise Refusal(
            f"This branch has no base: it is {name} itself, and origin has no copy of it. Choose Uncommitted changes."
        )
    commit = reader.git.line("merge-base", head, *tips.values(), or_exit=1)
    if not commit:
        raise Refusal(
            f"This branch shares no commit with {name or 'its base'}. In a shallow clone, run git fetch --unshallow."
        )
    return Base(commit, next(iter(tips)))


def _default_branch(refs: Refs) -> str:
    named_by_origin = refs.targets.get(f"{ORIGIN}HEAD", "").removeprefix(ORIGIN)
    for name in filter(None, (named_by_origin, *USUAL_BASES)):
        if BRANCHES + name in refs.commits or ORIGIN + name in refs.commits:
            return name
    raise Refusal(
        "This branch has no base: the repository has no main, master, trunk or develop, and origin names no default "
        "branch. Run git remote set-head origin --auto, or choose Uncommitted changes."
    )


def tips_of(refs: Refs, name: str) -> dict[str, str]:
    """Return the branch's commit here and on origin, since either may be behind. A branch is never its own base."""
    tips = {name: refs.commits.get(BRANCHES + name), f"origin/{name}": refs.commits.get(ORIGIN + name)}
    return {label: commit for label, commit in tips.items() if commit and label != refs.branch}
