"""What a restore would do, worked out for the person to choose from. Nothing here writes to the folder."""

from dataclasses import dataclass
from functools import cached_property

from review_app.diffs.ranges import FileDiff
from review_app.models import Restore
from review_app.restoring import aims, destroyed_edits, restore, restore_plan
from review_app.restoring.aims import Aim
from review_app.restoring.items import RestoreItem
from review_app.restoring.selection import Selection
from sessions_app.models import Session, Turn, Version
from sessions_app.record import file_records
from sessions_app.runner import between_turns
from sessions_app.sandbox.policy import chat_access


@dataclass
class RestorePreview:
    chat: Session
    kind: Restore.Kind
    aims: list[Aim]
    problems: list[str]
    """What the recordings missed, which the files offered would otherwise hide."""

    @cached_property
    def items(self) -> list[RestoreItem]:
        if not self.aims:
            return []
        return restore_plan.plan(self.chat.owner_id, self.aims, chat_access(self.chat))

    def preview(self, key: str) -> FileDiff:
        return restore_plan.preview(self.chat.owner_id, self.aims, chat_access(self.chat), key)

    def prepare(self, selection: Selection) -> Restore:
        return restore.prepare(self.chat.owner_id, self.chat.pk, self.items, selection, self.kind)


def at_message(version: Version, turn: Turn) -> RestorePreview:
    chat = version.session
    if not chat.workspace_id:
        return RestorePreview(chat, Restore.Kind.RESTORE, [], [])
    between_turns.note_in_idle_chat(chat)
    undone = file_records.turns_undone_by_cut(version, turn)
    change_sets = [turn.change_set for turn in undone if turn.change_set]
    wanted = [destroyed_edits.spared(chat.owner_id, aim) for aim in aims.at_message(chat.pk, change_sets)]
    return RestorePreview(chat, Restore.Kind.RESTORE, wanted, _problems(undone))


def as_version_left(version: Version) -> RestorePreview:
    chat = version.session
    if not chat.workspace_id:
        return RestorePreview(chat, Restore.Kind.USE, [], [])
    between_turns.note_in_idle_chat(chat)
    troubled = chat.turns.filter(change_set__problem__gt="").select_related("change_set").order_by("seq")
    return RestorePreview(
        chat, Restore.Kind.USE, aims.as_version_left(file_records.of_version(version)), _problems(list(troubled))
    )


def _problems(turns: list[Turn]) -> list[str]:
    """Each is said once, for the first turn that had it."""
    first_with: dict[str, Turn] = {}
    for turn in turns:
        if turn.change_set and turn.change_set.problem:
            first_with.setdefault(turn.change_set.problem, turn)
    return [f"{turn}: {problem}" for problem, turn in first_with.items()]
