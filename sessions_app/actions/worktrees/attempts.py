"""One prompt sent to several chats, each with its own worktree and model."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from uuid import UUID, uuid4

from django.db import transaction

from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from review_app.git.apply_plan import CheckoutFiles
from review_app.git.baseline import FileChange
from review_app.models import Restore
from review_app.recording import card
from sessions_app import record, runtime
from sessions_app.actions.conversation import chats
from sessions_app.actions.worktrees import creation, removing
from sessions_app.agents import choices
from sessions_app.models import Attachment, Attempt, Mode, Session, Turn, Workspace
from sessions_app.runner import baselines, limits, turns
from sessions_app.runner.stages import attempt_checks
from sessions_app.sandbox.policy import chat_access

MOST = 5


def start(
    workspace: Workspace,
    prompt: str,
    model_keys: Sequence[str],
    *,
    attachments: Sequence[Attachment] = (),
    mode: str = Mode.WORKSPACE_WRITE,
    from_branch: str = "",
    group: UUID | None = None,
    in_terminal: bool = False,
    attended: bool = True,
) -> list[Turn]:
    """One attempt for each key. All start or none does. In a terminal, the caller runs the turns."""
    check_count(len(model_keys))
    limits.check_message(prompt, attachments)
    for key in model_keys:
        choices.require(key).check()
    with ExitStack() as if_refused:
        started = []
        for key in model_keys:
            chat = chats.create(workspace.owner, workspace, mode, model_key=key)
            if_refused.callback(chats.delete, chat)
            worktree = creation.create_for(chat, name=prompt, from_branch=from_branch)
            if_refused.enter_context(creation.discarded_if_refused(chat, worktree))
            started.append(chat)
        opened = _open_turns(started, prompt, attachments, group or uuid4(), claimed=in_terminal, attended=attended)
        if_refused.pop_all()
    return opened


def check_count(count: int) -> None:
    if not 1 <= count <= MOST:
        raise Refusal(f"A prompt can go to between 1 and {MOST} attempts.")


def models_in_turn(count: int, keys: Sequence[str]) -> list[str]:
    check_count(count)
    return list(islice(cycle(keys), count))


@transaction.atomic
def _open_turns(
    started: list[Session],
    prompt: str,
    attachments: Sequence[Attachment],
    group: UUID,
    *,
    claimed: bool,
    attended: bool,
) -> list[Turn]:
    if Attempt.objects.filter(group=group).exists():
        raise Refusal("These attempts have already started. They are in the sidebar.")
    opened = []
    for number, chat in enumerate(started, 1):
        Attempt.objects.create(chat=chat, group=group, number=number)
        with record.locked(chat):
            chat.attachments.add(*attachments)
            message = record.message(prompt, [attachment.reference for attachment in attachments])
            version = chat.current_version()
            opened.append(turns.open_turn(chat, version, message, claimed=claimed, attended=attended))
    return opened


def check_again(attempt: Attempt) -> None:
    """Checks each of the attempts that is at rest."""
    for sibling in attempt.with_siblings():
        if has_worktree(sibling) and not sibling.is_checking and (check := attempt_checks.begin(sibling.chat)):
            runtime.spawn(check.run)


def has_worktree(attempt: Attempt) -> bool:
    worktree = attempt.chat.worktree
    return worktree is not None and not worktree.removed_at and worktree.root.is_dir()


def changes(attempt: Attempt) -> list[FileChange]:
    """Return its work, committed or not."""
    work = baselines.work_of(attempt.chat)
    return [*work.changes, *map(FileChange, work.ignored)]


def names_to_compare(one: Attempt, other: Attempt) -> list[Path]:
    """They started from the same files, so only those that one of them changed can differ."""
    return sorted({change.name for attempt in (one, other) for change in changes(attempt) if not change.is_repository})


class Pair:
    """Compares the files of two attempts."""

    def __init__(self, one: Attempt, other: Attempt) -> None:
        self._owner_id = one.chat.owner_id
        self._left = _side(one)
        self._right = _side(other)

    def shown(self, name: Path) -> str:
        return self._right.shown(name)

    def diff(self, name: Path) -> FileDiff | None:
        """None if both have the same."""
        before = self._left.read(name)
        after = self._right.read(name)
        if before.state.same(after.state):
            return None
        contents = {before.state.digest: before.content, after.state.digest: after.content}
        row = card.row_for(self._right.root, self._right.root / name, before.state, after.state, contents)
        return FileDiff(self._owner_id, row, scope="restore", contents=contents)


def _side(attempt: Attempt) -> CheckoutFiles:
    access = chat_access(attempt.chat, Mode.READ_ONLY)
    assert attempt.chat.worktree
    return CheckoutFiles(attempt.chat.worktree.root, access)


def is_kept(attempt: Attempt) -> bool:
    """It was applied or merged, and that has not been undone."""
    applies = Restore.objects.filter(chat_key=attempt.chat_id, kind__in=Restore.INTO_FOLDER)
    return applies.filter(files__written=True, files__undone=False).exists()


def to_clear_away(kept: Attempt) -> list[Attempt]:
    others = kept.with_siblings().exclude(pk=kept.pk)
    return [other for other in others if not is_kept(other) and (has_worktree(other) or not other.chat.archived)]


def clear_away(kept: Attempt, consents: Collection[str]) -> None:
    """Archives the other attempts and removes their worktrees."""
    put_away(to_clear_away(kept), consents, removes_worktrees=True, deletes=False)


def put_away(some: Iterable[Attempt], consents: Collection[str], *, removes_worktrees: bool, deletes: bool) -> None:
    """Archives or deletes their chats. One that is refused does not hold up the rest."""
    refusals = []
    for attempt in some:
        try:
            if removes_worktrees and attempt.chat.worktree:
                removing.remove(attempt.chat.worktree, consents)
            if deletes:
                chats.delete(attempt.chat)
            else:
                chats.update(attempt.chat, archived=True)
        except Refusal as refusal:
            refusals.append(f"{attempt} stays. {refusal}")
    if refusals:
        raise Refusal(" ".join(refusals))


def rename_all(attempt: Attempt, title: str) -> None:
    for sibling in attempt.with_siblings():
        chats.rename(sibling.chat, title)


def pin_all(attempt: Attempt, *, pinned: bool) -> None:
    for sibling in attempt.with_siblings():
        chats.update(sibling.chat, pinned=pinned)
