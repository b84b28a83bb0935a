"""What a rewind could put back, and what of that is safe to tick. Nothing here writes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import UUID

from django.conf import settings

from review_app import card, disk, journal, ranges, store
from review_app.access import Access, Denied
from review_app.attribution import by_path
from review_app.errors import Refusal
from review_app.files import Missing, cause, display
from review_app.models import ChangedFile, ChangeSet, FileWrite
from review_app.ranges import FileDiff
from review_app.state import ABSENT, State, digest, path_key

CHANGED_OUTSIDE = "changed outside Oda’s file steps, by a command or by you"
EARLIER_STAYS = "an earlier change to it, by a command or by you, stays"
NOT_A_STEP = "changed by a command or by you, not by a file step"
RETIRED = "its stored copy was retired"
TOO_LARGE = "it was too large to keep a copy of"
NOT_RECORDED = "its earlier contents were not recorded"
WIDER_MODE = "It needs a wider access mode."
NESTED = "it is a nested repository"


@dataclass(frozen=True)
class Item:
    key: str
    """Names the file and what it held when the plan was made."""
    name: str
    group: int
    action: Literal["restore", "delete", ""]
    ticked: bool
    reason: str
    """Why it is not ticked, or what restoring it will not take back."""
    path: Path
    seen: State
    target: State
    new_folders: int


class Candidate(NamedTuple):
    path: Path
    target: State
    source_id: int | None
    """The change set that keeps the target's bytes."""
    chain: list[FileWrite]
    """The chat's writes to it from the first after the cut; empty in the second group."""
    earlier: "Candidate | None" = None
    """The way back to before a change that came after the cut, but before the first of those writes."""


def plan(chat_key: UUID, change_sets: Sequence[ChangeSet], access: Access) -> list[Item]:
    """For the change sets after a cut, oldest first. Files that already are as they were then are left out."""
    return _items(list(_candidates(chat_key, change_sets)), change_sets, access)


def preview(chat_key: UUID, change_sets: Sequence[ChangeSet], access: Access, key: str) -> FileDiff:
    """From what is on disk now to what it would become."""
    wanted = [found for found in _candidates(chat_key, change_sets) if path_key(found.path) == file_part(key)]
    items = _items(wanted, change_sets, access)
    if not items:
        raise Missing("that file has nothing to restore")
    item, owner_id = items[0], change_sets[0].owner_id
    if not item.action:
        raise Refusal(f'cannot restore "{item.name}": {item.reason}')
    now, content = current(access, item.path)
    contents = store.fetch_many(owner_id, [item.target]) | {now.digest: content or b""}
    row = card.row_for(access.workspace, item.path, now, item.target, contents)
    return FileDiff(owner_id, row, scope="restore", contents=contents)


def file_part(key: str) -> str:
    return key.partition("-")[0]


def current(access: Access, path: Path) -> tuple[State, bytes | None]:
    """What is on disk, or a refusal with the bare reason why it could not be safely replaced."""
    if not access.may_read(path):
        raise Denied(access.mode)
    try:
        state, content = disk.look(path)
    except NotADirectoryError:
        raise Refusal("a folder on its path is now a link or a file") from None
    except OSError as error:
        raise Refusal(cause(error)) from error
    if state.exists and not state.is_file and not state.is_link:
        raise Refusal("it is not a regular file")
    if state.exists and content is None:
        raise Refusal("it is too large for Oda to keep a copy for undo")
    return state, content


def _candidates(chat_key: UUID, change_sets: Sequence[ChangeSet]) -> Iterator[Candidate]:
    steps = FileWrite.objects.filter(change_set__in=change_sets)
    journal.settle(FileWrite.objects.filter(chat_key=chat_key))
    firsts = {path: writes[0] for path, writes in by_path(steps).items()}
    since = min((write.pk for write in firsts.values()), default=None)
    # Turns shared with the chat that this one was branched from have their writes under that chat's key.
    later = by_path((FileWrite.objects.filter(chat_key=chat_key) | steps).filter(pk__gte=since)) if since else {}
    on_cards = {
        row.path: Candidate(row.path, row.before, row.change_set_id, [])
        for row, *_ in ranges.histories(change_sets, ChangedFile.objects.defer("hunks"))
        if (row.before, row.after) != card.WRITTEN_INSIDE
    }
    for path, first in firsts.items():
        chain = [write for write in later.get(path, [first]) if write.pk >= first.pk]
        earlier = on_cards.pop(path, None)
        differs = earlier and not earlier.target.same_bytes(first.before)
        yield Candidate(path, first.before, first.change_set_id, chain, earlier if differs else None)
    yield from on_cards.values()


def _items(candidates: list[Candidate], change_sets: Sequence[ChangeSet], access: Access) -> list[Item]:
    if not candidates:
        return []
    retired = ranges.retired_among(change_sets)
    digests = {way.target.digest for found in candidates for way in (found, found.earlier) if way}
    kept = store.present(change_sets[0].owner_id, digests)

    def item_for(found: Candidate | None) -> Item | None:
        return (_item(found, access, _why_lost(found, retired, kept)) or item_for(found.earlier)) if found else None

    return sorted(filter(None, map(item_for, candidates)), key=lambda item: (item.group, os.fsencode(item.path)))


def _why_lost(candidate: Candidate, retired: set[int], kept: set[str]) -> str:
    """Only a file that is known not to have existed needs no stored copy."""
    target = candidate.target
    if not target.exists:
        return ""
    if target.is_repository:
        return NESTED
    if candidate.source_id in retired:
        return RETIRED
    if target.digest in kept:
        return ""
    limit = settings.ODA_RESTORE_BYTES if candidate.chain else settings.ODA_COMPARE_BYTES
    return TOO_LARGE if target.size > limit else NOT_RECORDED


def _item(candidate: Candidate, access: Access, obstacle: str) -> Item | None:
    path, target, _, chain, earlier = candidate
    seen = ABSENT
    try:
        seen, _ = current(access, path)
        if chain and seen.is_file and target.is_file:
            target = target._replace(mode=seen.mode)  # File steps never change a mode, so they have none to undo.
        if seen.same(target) or (earlier and seen.same(earlier.target)):
            return None
        disk.check_allowed(access, path)
    except Denied as denial:
        obstacle = obstacle or f"{denial} {WIDER_MODE}"
    except Refusal as refusal:
        obstacle = obstacle or str(refusal)
    reason = obstacle or (NOT_A_STEP if not chain else "" if _unbroken(chain, seen) else CHANGED_OUTSIDE)
    return Item(
        key=f"{path_key(path)}-{digest(f'{seen.git_mode} {seen.digest}'.encode())[:32]}",
        name=display(access.workspace, path),
        group=1 if chain else 2,
        action="" if obstacle else "restore" if target.exists else "delete",
        ticked=not reason,
        reason=reason or (EARLIER_STAYS if earlier else ""),
        path=path,
        seen=seen,
        target=target,
        new_folders=chain[0].new_folders if chain else 0,
    )


def _unbroken(chain: list[FileWrite], on_disk: State) -> bool:
    joined = all(earlier.after.same_bytes(later.before) for earlier, later in pairwise(chain))
    return joined and chain[-1].after.same_bytes(on_disk)
