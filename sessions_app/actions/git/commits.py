"""Commits what a chat changed, and nothing of the person's."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import Q
from django.template.defaultfilters import pluralize

from review_app.access import Access
from review_app.diffs import file_history
from review_app.errors import Refusal
from review_app.git import commit_plan, committing
from review_app.git.commit_plan import CommitItem, Take
from review_app.git.committing import Commit
from review_app.models import ChangeSet, Restore
from review_app.repository import branch_state
from review_app.repository.branch_state import OnBranch
from review_app.repository.running import Git
from sessions_app import record, sandbox
from sessions_app.actions.conversation import queue
from sessions_app.models import Account, Mode, Session
from sessions_app.models.payloads import NoteKind
from sessions_app.record import announce
from sessions_app.runner import between_turns, checkouts, turns
from sessions_app.sandbox.git import git_under, git_with_keys, with_listed_hosts
from sessions_app.sandbox.git_settings import GitGuard
from sessions_app.sandbox.policy import chat_access
from sessions_app.sandbox.secrets import mask_for_others

NOTHING_LEFT = "This chat has no uncommitted changes."
OUT_OF_DATE = "A ticked file has changed since this dialog was opened, so nothing was committed. Open Commit again."


@dataclass(frozen=True)
class CommitPlan:
    access: Access
    checkout: OnBranch
    items: list[CommitItem]

    def chosen(self, keys: Collection[str] | None) -> list[CommitItem]:
        """Without keys, what the dialog would tick."""
        if keys is None:
            return [item for item in self.items if item.is_ticked]
        wanted = set(keys)
        if not wanted:
            raise Refusal("No file is ticked. Tick those to commit.")
        chosen = [item for item in self.items if item.key in wanted and item.take != Take.NOTHING]
        if len(chosen) < len(wanted):
            raise Refusal(OUT_OF_DATE)
        return chosen


@dataclass(frozen=True)
class Outcome:
    commit: Commit | None
    """None if there was nothing to take."""
    skipped: list[CommitItem]


def git_access(chat: Session) -> Access:
    """The person asks for this, so Read Only does not bar it. Nor does Full access free hooks from a sandbox."""
    if chat.mode == Mode.FULL_ACCESS and sandbox.describe() is None:
        return chat_access(chat)
    return chat_access(chat, Mode.WORKSPACE_WRITE)


def unconfined_git(chat: Session) -> Git | None:
    """Returns git outside the sandbox, for a trusted account's keys."""
    if not Account.of(chat.owner).is_trusted:
        return None
    return git_with_keys(chat_access(chat, Mode.FULL_ACCESS))


def plan(chat: Session, file_keys: Collection[str] | None = None) -> CommitPlan:
    turns.require_idle(chat, "committing")
    access = git_access(chat)
    checkout = branch_state.on_branch(git_under(access), access)
    between_turns.note_in_idle_chat(chat)
    # Turns shared with the chat that this one was branched from have that chat's key.
    on_path = chat.current_version().path_turns().exclude(change_set=None).order_by().values("change_set")
    change_sets = ChangeSet.objects.filter(Q(chat_key=chat.pk) | Q(pk__in=on_path))
    # A merge into the worktree brings the person's edits, so it must count as someone else's change.
    restores = Restore.objects.filter(chat_key=chat.pk).exclude(kind=Restore.Kind.MERGE)
    histories = file_history.load(change_sets, restores, file_keys)
    return CommitPlan(access, checkout, commit_plan.plan(chat.owner_id, histories, checkout, access))


def commit(chat: Session, message: str, keys: Collection[str] | None = None) -> Outcome:
    committing.check_message(message)
    with checkouts.held_alone(chat, "committing", "a commit"):
        planned = plan(chat)
        chosen = planned.chosen(keys)
        chosen_paths = {item.path for item in chosen}
        skipped = [item for item in planned.items if item.path not in chosen_paths]
        if not chosen:
            return Outcome(None, skipped)
        with _guarding_git(chat, planned.access), with_listed_hosts(chat, planned.access) as online:
            checkout = replace(planned.checkout, git=git_under(online).at(planned.checkout.root))
            made = committing.commit(checkout, planned.access, chosen, message, unconfined_git(chat))
        count = len(made.files)
        note(chat, f"Committed {count} file{pluralize(count)} to {made.branch} as {made.id[:7]}: {made.subject}")
    return Outcome(made, skipped)


@contextmanager
def _guarding_git(chat: Session, access: Access) -> Iterator[None]:
    """Takes back what a hook does to git's own hooks and config, as for a command."""
    guard = GitGuard(chat.owner_id, access)
    try:
        yield
    finally:
        if said := guard.take_back():
            note(chat, f"While the commit's hooks ran: {said}")


def note(chat: Session, text: str) -> None:
    readable = os.fsencode(text).decode(errors="backslashreplace")
    with record.locked(chat):
        record.append(chat, chat.current_version().pk, [record.note(NoteKind.GIT, readable, shown=True)])
        announce.changed(chat)


def send_hook_output(chat: Session, output: str, token: UUID | None) -> None:
    output = mask_for_others(chat)(output)
    longest_run = max(map(len, re.findall("`+", output)), default=0)
    fence = "`" * max(3, longest_run + 1)
    request = "A git hook refused my commit of your changes. Fix what it reports, and leave the commit to me."
    text = f"{request}\n\n{fence}\n{output}\n{fence}"
    queue.send(chat, chat.current_version(), text, takes_comments=False, token=token)
