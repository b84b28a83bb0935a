"""Commits in a chat's checkout, or in the folder to which it was applied. By default it takes the chat's work."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.template.defaultfilters import pluralize

from review_app.access import Access
from review_app.diffs import file_history
from review_app.diffs.file_history import Event, Histories
from review_app.errors import Refusal
from review_app.git import authors, commit_plan, committing, own_index
from review_app.git.commit_plan import Author, CommitItem, Take
from review_app.git.committing import Commit
from review_app.models import ChangeSet, Restore
from review_app.repository.branch_state import OnBranch
from review_app.restoring.restore import NOT_TICKED
from review_app.state import State
from review_app.storage import disk, store
from sessions_app.actions.conversation import queue
from sessions_app.actions.git import places
from sessions_app.actions.git.runs import Progress
from sessions_app.models import Session
from sessions_app.runner import baselines, between_turns, checkouts, turns
from sessions_app.sandbox.secrets import mask_for_others

NOTHING_LEFT = "This chat has no uncommitted changes."
OUT_OF_DATE = "A ticked file has changed since this dialog was opened, so nothing was committed. Open Commit again."
WHOLE = "whole-"
"""Before a file's key, it chooses the whole of a file that the chat and the person share."""
EVERYTHING = "all"


@dataclass(frozen=True)
class CommitPlan:
    access: Access
    checkout: OnBranch
    items: list[CommitItem]

    @property
    def choosable(self) -> list[CommitItem]:
        return [item for item in self.items if item.take != Take.NOTHING]

    @property
    def own(self) -> list[CommitItem]:
        """Those that hold changes of the chat's, and can be committed."""
        return [item for item in self.choosable if not item.is_someone_elses]

    def chosen(self, keys: Collection[str] | None) -> list[CommitItem]:
        """Return the items with these keys or, without keys, what the dialog would tick."""
        if keys is None:
            return [item for item in self.items if item.is_ticked]
        if not keys:
            raise Refusal("No file is ticked. Tick those to commit.")
        if EVERYTHING in keys:
            return [item.whole for item in self.choosable]
        by_key = {item.key: item for item in self.choosable}
        by_key |= {WHOLE + item.key: item.whole for item in self.choosable}
        if not by_key.keys() >= set(keys):
            raise Refusal(OUT_OF_DATE)
        wanted = set(keys)
        return list({item.path: item for key, item in by_key.items() if key in wanted}.values())


@dataclass(frozen=True)
class Outcome:
    commit: Commit | None
    """None if there was nothing to take."""
    skipped: list[tuple[str, str]]
    """The chat's files that were left out, each with the reason."""
    others: int = 0
    """How many other files stay uncommitted."""
    remarks: Sequence[str] = ()
    """What the dialog says beside the files that were committed."""


def plan(chat: Session, *, in_folder: bool = False) -> CommitPlan:
    turns.require_idle(chat, "committing")
    access = places.access_for(chat, in_folder=in_folder)
    checkout = places.on_branch(access)
    author: Author
    if chat.worktree and not in_folder:
        author = authors.InWorktree(baselines.work_of(chat))
    else:
        author = authors.InFolder(chat.owner_id, _histories(chat), checkout)
    return CommitPlan(access, checkout, commit_plan.plan(checkout, access, author))


def plan_for_applied(chat: Session) -> CommitPlan | None:
    """Return the plan for the workspace's folder, if that holds uncommitted files which were applied from the chat."""
    if chat.worktree and Restore.objects.filter(chat_key=chat.pk, outside_checkout=True).exists():
        with suppress(Refusal):
            found = plan(chat, in_folder=True)
            return found if found.own else None
    return None


def _histories(chat: Session) -> Histories:
    between_turns.note_in_idle_chat(chat)
    # Turns shared with the chat that this one was branched from have that chat's key.
    on_path = chat.current_version().path_turns().exclude(change_set=None).order_by().values("change_set")
    change_sets = ChangeSet.objects.filter(Q(chat_key=chat.pk) | Q(pk__in=on_path))
    histories = file_history.load(change_sets, Restore.objects.filter(chat_key=chat.pk))
    for run in chat.git_runs.exclude(ended=None):
        by = file_history.who_ran(run.created, run.ended)
        for path, before, after in run.rewrites:
            events = histories.setdefault(Path(path), [])
            events.append(Event(run.created, by, State(*before), State(*after)))
            events.sort(key=lambda event: event.at)
    return histories


def commit(progress: Progress, keys: Collection[str] | None = None) -> Outcome:
    """Commit with the run's message, in the run's place."""
    run = progress.run
    chat = run.chat
    access = places.access_for(chat, in_folder=run.in_folder)
    with checkouts.held_alone(chat, "committing", "a commit", access.workspace):
        own_index.settle(places.on_branch(access).git)
        planned = plan(chat, in_folder=run.in_folder)
        chosen = planned.chosen(keys)
        paths = {item.path for item in chosen}
        left = [item for item in planned.items if item.path not in paths]
        skipped = [(item.name, item.reason or NOT_TICKED) for item in left if not item.is_someone_elses]
        if not chosen:
            return Outcome(None, skipped, len(left) - len(skipped))
        with _noting_rewrites(progress, chosen), places.with_hooks(chat, access, planned.checkout, progress) as index:
            made = committing.commit(index, access, chosen, run.message)
        files = f"{len(made.files)} file{pluralize(len(made.files))}"
        places.note(chat, f"Committed {files} to {made.branch} as {made.id[:7]}: {made.subject}")
        if made.warnings:  # A hook may have changed files.
            baselines.measure(chat)
    return Outcome(made, skipped, len(left) - len(skipped), list(_remarks(chosen)))


def _remarks(items: Sequence[CommitItem]) -> Iterator[str]:
    for item in items:
        if item.part:
            yield f"Of {item.name}, only the chat's changes were committed."
        if item.by_slow_command and item.is_ticked:
            yield f"{item.name} changed during a long command, so an edit of yours at that time is included."


@contextmanager
def _noting_rewrites(progress: Progress, items: Sequence[CommitItem]) -> Iterator[None]:
    """Note what hooks rewrite in the chat's files, which would otherwise pass for the person's edits."""
    run = progress.run
    # In a worktree the baseline tells whose a change is.
    in_worktree = run.chat.worktree_id and not run.in_folder
    paths = [] if in_worktree else [item.path for item in items if not item.is_someone_elses]
    before = _stored_states(run.chat.owner_id, paths)
    try:
        yield
    finally:
        after = _stored_states(run.chat.owner_id, paths)
        changed = [path for path in before if path in after and not before[path].same(after[path])]
        progress.row.update(rewrites=[(str(path), before[path], after[path]) for path in changed])


def _stored_states(owner_id: int, paths: Sequence[Path]) -> dict[Path, State]:
    states: dict[Path, State] = {}
    with suppress(OSError), store.holding():
        for batch in store.batches(paths, 20):
            files = {path: disk.read_file(path, most=settings.ODA_COMPARE_BYTES) for path in batch}
            store.keep(owner_id, {state.digest: content for state, content in files.values() if content is not None})
            states |= {path: state for path, (state, _) in files.items()}
    return states


def send_hook_output(chat: Session, output: str, token: UUID | None) -> None:
    output = mask_for_others(chat)(output)
    longest_run = max(map(len, re.findall("`+", output)), default=0)
    fence = "`" * max(3, longest_run + 1)
    request = "A git hook refused my commit of your changes. Fix what it reports, and leave the commit to me."
    text = f"{request}\n\n{fence}\n{output}\n{fence}"
    queue.send(chat, chat.current_version(), text, own_comments=[], token=token)
