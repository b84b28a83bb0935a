"""Merge into BRANCH: brings a worktree chat's commits into the branch of the workspace's own folder."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from django.template.defaultfilters import pluralize

from review_app.errors import Refusal
from review_app.git import branch_merge, own_index
from review_app.git.branch_merge import MergePlan
from review_app.git.committing import Commit
from review_app.models import Report, Restore
from sessions_app.actions.conversation import queue
from sessions_app.actions.git import places
from sessions_app.actions.git.runs import Progress
from sessions_app.actions.worktrees import applying, writing
from sessions_app.models import Session, Version
from sessions_app.runner import baselines
from sessions_app.sandbox.git import git_in_worktree

BETWEEN_COMMITS = "both branches changed it, and git cannot merge that"


@dataclass(frozen=True)
class Outcome:
    commit: Commit | None
    """None if the branch has all the commits already."""
    report: Report
    commits: int = 0
    uncommitted: int = 0


@dataclass(frozen=True)
class Unmerged:
    into: str
    commits: int


def unmerged(chat: Session) -> Unmerged | None:
    """Return how many of the worktree's commits the folder's branch lacks, or None if there are none to merge."""
    if chat.worktree is None or chat.parent_id:
        return None
    with suppress(Refusal):
        into = places.on_branch(places.access_for(chat, in_folder=True))
        if into.head and (count := int(git_in_worktree(chat).line("rev-list", "--count", f"{into.head}..HEAD", "--"))):
            return Unmerged(into.branch, count)
    return None


def plan(version: Version) -> MergePlan:
    chat = version.session
    work, as_applied = applying.work_and_plan(version)
    into = places.on_branch(places.access_for(chat, in_folder=True))
    applied = baselines.applied_from(writing.worktree_of(chat))
    return branch_merge.plan(work, into, as_applied, applied)


def conflicts_of(found: MergePlan) -> list[tuple[str, str]]:
    return [(found.files.folder.shown(name), BETWEEN_COMMITS) for name in found.conflicts]


def merge(progress: Progress, fingerprint: str = "", winners: Mapping[str, str] | None = None) -> Outcome:
    """Merge all or nothing; with a preview's fingerprint, only what that showed."""
    chat = progress.run.chat
    version = chat.current_version()
    restore = Restore(kind=Restore.Kind.COMMITS.value, outside_checkout=True)
    with writing.all_or_nothing(version, restore):
        access = places.access_for(chat, in_folder=True)
        own_index.settle(places.on_branch(access).git)
        found = plan(version)
        if fingerprint and fingerprint != found.fingerprint:
            raise Refusal("Files or commits have changed since this preview, so nothing was merged. Open it again.")
        if found.conflicts:
            raise applying.Conflicts("merged", conflicts_of(found))
        if not found.count:
            return Outcome(None, Report(), uncommitted=found.uncommitted)
        files = found.files
        applying.settle(files, winners or {}, "merged")
        writing.write(version, restore, files.folder, applying.writes_of(files), [], files.left_out)
        with places.with_hooks(chat, access, found.into, progress) as index:
            made = branch_merge.record(found, index, access, restore)
    baselines.measure(chat)
    commits = f"{found.count} commit{pluralize(found.count)}"
    places.note(
        chat, f"Merged {commits} of {found.branch or 'this worktree'} into {made.branch}, now at {made.id[:7]}."
    )
    return Outcome(made, restore.report(), found.count, found.uncommitted)


def hand_conflicts_to_agent(version: Version) -> None:
    found = plan(version)
    if not found.conflicts:
        applying.hand_conflicts_to_agent(version)
        return
    names = applying.listed([name for name, _ in conflicts_of(found)])
    request = (
        f"Your commits conflict with my branch {found.into.branch}:\n\n{names}\n\n"
        "Merge that branch into yours here in the worktree, keep what both sides meant, and commit the merge. "
        "Do not change my folder or my branch."
    )
    queue.send(version.session, version, request, own_comments=[])
