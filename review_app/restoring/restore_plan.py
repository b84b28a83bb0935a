"""What a restore could put back, and what of that is safe to tick. Nothing here writes."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal

from django.conf import settings

from review_app.access import Access, Denied
from review_app.diffs.file_history import COMMANDS, By
from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from review_app.models import ChangeSet, Consent
from review_app.recording import card
from review_app.restoring.aims import Aim, Doubt
from review_app.state import ABSENT, State, digest, path_key
from review_app.storage import disk, store
from review_app.storage.files import Missing, cause, display

CHANGED_OUTSIDE = "changed outside Oda"
BY_A_COMMAND = "changed by a command"
BY_A_SLOW_COMMAND = "changed outside Oda’s file steps, while a long command ran"
RETIRED = "its stored copy was retired"
TOO_LARGE = "it was too large to keep a copy of"
NOT_RECORDED = "its earlier contents were not recorded"
WIDER_MODE = "It needs a wider access mode."
NESTED = "it is a nested repository"


class Group(IntEnum):
    FILE_STEPS = 1
    COMMANDS = 2
    REST = 3


@dataclass(frozen=True)
class RestoreItem:
    name: str
    group: Group
    consent: Consent
    reason: str
    """Why the first checkbox does not tick it."""
    path: Path
    seen: State
    target: State
    new_folders: int
    is_safety_copy: bool

    @property
    def key(self) -> str:
        """Names the file and what it held when the plan was made."""
        held = digest(f"{self.seen.git_mode} {self.seen.digest}".encode())
        return f"{path_key(self.path)}-{held[:32]}"

    @property
    def ticked(self) -> bool:
        return self.consent == Consent.STEPS

    @property
    def action(self) -> Literal["restore", "delete", ""]:
        if self.consent == Consent.IMPOSSIBLE:
            return ""
        return "restore" if self.target.exists else "delete"


def plan(owner_id: int, aims: Sequence[Aim], access: Access) -> list[RestoreItem]:
    """Files that already are as they should be are left out."""
    if not aims:
        return []
    sources = ChangeSet.objects.filter(owner_id=owner_id, pk__in={aim.source_id for aim in aims}, retired=True)
    retired = set(sources.values_list("pk", flat=True))
    stored = store.present(owner_id, {aim.target.digest for aim in aims})
    items = [item for aim in aims if (item := _item(aim, access, _why_lost(aim, retired, stored)))]
    return sorted(items, key=lambda item: (item.group, os.fsencode(item.path)))


def preview(owner_id: int, aims: Sequence[Aim], access: Access, key: str) -> FileDiff:
    """From what is on disk now to what it would become."""
    wanted = [aim for aim in aims if path_key(aim.path) == file_part(key)]
    items = plan(owner_id, wanted, access)
    if not items:
        raise Missing("that file has nothing to restore")
    if not items[0].action:
        raise Refusal(f'cannot restore "{items[0].name}": {items[0].reason}')
    return against_disk(owner_id, access, items[0].path, items[0].target)


def against_disk(owner_id: int, access: Access, path: Path, target: State) -> FileDiff:
    now, content = current(access, path)
    contents = store.fetch_many(owner_id, [target]) | {now.digest: content or b""}
    row = card.row_for(access.workspace, path, now, target, contents)
    return FileDiff(owner_id, row, scope="restore", contents=contents)


def file_part(key: str) -> str:
    return key.partition("-")[0]


def current(access: Access, path: Path) -> tuple[State, bytes | None]:
    """The file on disk, or a refusal with the bare reason why it could not be safely replaced.

    A folder in its place, or a file in a folder's place above it, counts as no file: the restore may clear the way.
    """
    if not access.may_read(path):
        raise Denied(access.mode)
    try:
        state, content = disk.read(path)
    except NotADirectoryError:
        return ABSENT, None
    except OSError as error:
        raise Refusal(cause(error)) from error
    if stat.S_ISDIR(state.mode):
        return ABSENT, None
    if state.exists and not state.is_file and not state.is_link:
        raise Refusal("it is not a regular file")
    if state.exists and content is None:
        raise Refusal("it is too large for Oda to keep a copy for undo")
    return state, content


def _why_lost(aim: Aim, retired: set[int], stored: set[str]) -> str:
    """Only a file that is known not to have existed needs no stored copy."""
    if aim.is_repository:
        return NESTED
    if not aim.target.exists:
        return ""
    if aim.source_id in retired:
        return RETIRED
    if aim.target.digest in stored:
        return ""
    limit = settings.ODA_RESTORE_BYTES if aim.involves(By.STEP) else settings.ODA_COMPARE_BYTES
    return TOO_LARGE if aim.target.size > limit else NOT_RECORDED


def _item(aim: Aim, access: Access, obstacle: str) -> RestoreItem | None:
    seen = aim.last_known
    target = aim.target
    try:
        if not aim.is_repository:
            seen, _ = current(access, aim.path)
        if seen.is_file and target.is_file and not aim.restores_mode:
            target = target._replace(mode=seen.mode)
        if seen.same(target):
            return None
        disk.check_allowed(access, aim.path)
    except Denied as denial:
        obstacle = obstacle or f"{denial} {WIDER_MODE}"
    except Refusal as refusal:
        obstacle = obstacle or str(refusal)
    group, consent, reason = _classify(aim, seen)
    if obstacle:
        consent = Consent.IMPOSSIBLE
    name = display(access.workspace, aim.path)
    return RestoreItem(
        name, group, consent, obstacle or reason, aim.path, seen, target, aim.new_folders, aim.is_safety_copy
    )


def _classify(aim: Aim, seen: State) -> tuple[Group, Consent, str]:
    doubt = aim.doubt if seen.same_bytes(aim.last_known) else Doubt.SOMEONE_ELSE
    if aim.involves(By.STEP):
        if doubt == Doubt.NONE:
            return Group.FILE_STEPS, Consent.STEPS, ""
        if doubt == Doubt.SLOW_COMMAND:
            return Group.FILE_STEPS, Consent.COMMANDS, BY_A_SLOW_COMMAND
        return Group.FILE_STEPS, Consent.EACH, CHANGED_OUTSIDE
    if aim.involves(*COMMANDS, By.RESTORE) and doubt < Doubt.SOMEONE_ELSE:
        return Group.COMMANDS, Consent.COMMANDS, BY_A_COMMAND
    return Group.REST, Consent.EACH, CHANGED_OUTSIDE
