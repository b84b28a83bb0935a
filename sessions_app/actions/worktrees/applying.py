"""Apply to my folder: brings a worktree chat's work into the workspace's own folder."""

from collections.abc import Mapping, Sequence

from review_app.access import Access
from review_app.errors import Conflict, Refusal
from review_app.git import applying
from review_app.git.apply_plan import ApplyPlan, CheckoutFiles, Write
from review_app.git.baseline import Work
from review_app.git.merging import FileContent
from review_app.models import Report, Restore
from review_app.repository import branch_state, refs
from review_app.repository.layout import find_root
from review_app.visible import first_of
from sessions_app.actions.conversation import queue
from sessions_app.actions.files import restores
from sessions_app.actions.worktrees import writing
from sessions_app.actions.worktrees.writing import Shared
from sessions_app.models import Mode, Session, Version, Worktree
from sessions_app.runner import baselines
from sessions_app.sandbox.policy import chat_access

NAMED_CONFLICTS = 30


class Conflicts(Conflict):
    def __init__(self, done: str, files: Sequence[tuple[str, str]]) -> None:
        self.files = list(files)
        named = listed([f"{name}: {reason}" for name, reason in files])
        super().__init__(f"Nothing was {done}, because these files conflict with your folder:\n{named}")


def plan(version: Version) -> ApplyPlan:
    """Work out what an apply would do. Nothing is written."""
    return work_and_plan(version)[1]


def work_and_plan(version: Version) -> tuple[Work, ApplyPlan]:
    chat = version.session
    worktree = writing.worktree_of(chat)
    in_worktree = chat_access(chat, Mode.WORKSPACE_WRITE)
    try:
        branch_state.require_settled(worktree.root)
        work = baselines.work_of(chat, version)
        return work, plan_for(worktree, work, in_worktree, restores.access_to_workspace(chat))
    except OSError as error:
        raise Refusal(f"The changes could not be read: {error.strerror}. Nothing was changed.") from error


def plan_for(worktree: Worktree, work: Work, in_worktree: Access, in_folder: Access) -> ApplyPlan:
    root = find_root(in_folder)
    if root is None:
        raise Refusal(f"{in_folder.workspace} is no longer a git repository. Put its .git folder back.")
    branch_state.require_settled(root)
    sides = CheckoutFiles(worktree.root, in_worktree), CheckoutFiles(root, in_folder)
    return applying.plan(worktree.owner_id, work, baselines.applied_from(worktree), *sides)


def about_branches(chat: Session) -> str:
    """Return the sentences that name the folder's branch and the worktree's."""
    worktree = writing.worktree_of(chat)
    own = refs.read(worktree.root).branch or "a detached HEAD"
    folders = refs.of_workspace(restores.access_to_workspace(chat)).branch
    text = f"From {own} to your folder, which is on {folders or 'a detached HEAD'}."
    if folders != worktree.base_branch:
        text += f" The worktree started from {worktree.base_branch or 'a detached HEAD'}."
    return text


def apply(version: Version, fingerprint: str = "", winners: Mapping[str, str] | None = None) -> Report:
    """Apply all or nothing; with a preview's fingerprint, only what that showed. `winners` has its choices."""
    restore = Restore(kind=Restore.Kind.APPLY.value, outside_checkout=True)
    with writing.all_or_nothing(version, restore):
        found = plan(version)
        if fingerprint and fingerprint != found.fingerprint:
            raise Refusal("Files have changed since this preview, so nothing was applied. Open it again.")
        settle(found, winners or {}, "applied")
        if not found.writes:
            return Report(skipped=found.left_out_shown)
        shared = [Shared(found.name_in_worktree(item), item.name, item.in_worktree) for item in found.items]
        writing.write(version, restore, found.folder, writes_of(found), shared, found.left_out)
    return restore.report()


def settle(found: ApplyPlan, winners: Mapping[str, str], done: str) -> None:
    found.settle(winners)
    if found.conflicts:
        raise Conflicts(done, [(item.shown, item.conflict.reason) for item in found.conflicts if item.conflict])


def writes_of(found: ApplyPlan) -> list[Write]:
    return [Write(item.name, item.in_folder, item.result) for item in found.writes]


def hand_conflicts_to_agent(version: Version) -> None:
    """Put both sides into the worktree's files, between markers, and ask the agent to resolve them."""
    restore = Restore(kind=Restore.Kind.MERGE.value)
    with writing.all_or_nothing(version, restore):
        found = plan(version)
        if not found.conflicts:
            raise Refusal("Nothing conflicts any more. Open the preview again.")
        writes = []
        shared = []
        for item in found.conflicts:
            if item.conflict and item.conflict.marked is not None:
                name = found.name_in_worktree(item)
                writes.append(Write(name, item.in_worktree, FileContent(item.in_worktree.mode, item.conflict.marked)))
                shared.append(Shared(name, name, item.in_folder))
        if writes:
            writing.write(version, restore, found.worktree, writes, shared, left_out={})
    queue.send(version.session, version, _request_to_resolve(found), own_comments=[])


def _request_to_resolve(found: ApplyPlan) -> str:
    lines = []
    for item in found.conflicts:
        assert item.conflict
        is_marked = item.conflict.marked is not None
        lines.append(f"{item.shown}: {'both sides are now in it' if is_marked else item.conflict.reason}")
    return (
        f"Your changes conflict with mine in {found.folder.access.workspace}. Resolve that here in the worktree:\n\n"
        f"{listed(lines)}\n\n"
        "Where a file has conflict markers, keep what both sides meant, and remove the markers. "
        "Make any other one the same as in my folder, or tell me why yours should win. Do not change my folder."
    )


def listed(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in first_of(lines, NAMED_CONFLICTS))
