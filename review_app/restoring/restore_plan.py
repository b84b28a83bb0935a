"""What a restore could put back, and what of that is safe to tick. Nothing here writes."""

import os
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from review_app.recording import card
from review_app.repository.ignoring import folders_above
from review_app.restoring import file_plan, git_plan, renames
from review_app.restoring.aims import Aim
from review_app.restoring.items import RestoreItem, file_part
from review_app.state import State, path_key
from review_app.storage import copies
from review_app.storage.files import Missing


def plan(owner_id: int, aims: Sequence[Aim], access: Access) -> list[RestoreItem]:
    """Files that already are as they should be are left out."""
    holding = folders_above([os.fsencode(aim.path) for aim in aims])
    # A card has one entry for a nested repository, and its safety copies say what that was about.
    of_files = [aim for aim in aims if not (aim.git_root or (aim.is_repository and os.fsencode(aim.path) in holding))]
    files = renames.joined(owner_id, of_files, file_plan.items_for(owner_id, of_files, access))
    in_git = git_plan.items_for(owner_id, aims, access, files)
    return sorted([*in_git, *files], key=lambda item: (item.group, not item.is_git_state, os.fsencode(item.path)))


def preview(owner_id: int, aims: Sequence[Aim], access: Access, key: str) -> FileDiff:
    """From what is on disk now to what it would become."""
    wanted = [aim for aim in aims if path_key(aim.path) == file_part(key) and not aim.target.is_git_state]
    items = file_plan.items_for(owner_id, wanted, access)
    if not items:
        raise Missing("that file has nothing to restore")
    if not items[0].action:
        raise Refusal(f'cannot restore "{items[0].name}": {items[0].reason}')
    return against_disk(owner_id, access, items[0].path, items[0].target)


def against_disk(owner_id: int, access: Access, path: Path, target: State) -> FileDiff:
    now, content = file_plan.current(access, path, most=settings.ODA_COMPARE_BYTES)
    contents = copies.fetch_small(owner_id, [target]) | {now.digest: content or b""}
    row = card.row_for(access.workspace, path, now, target, contents)
    return FileDiff(owner_id, row, scope="restore", contents=contents)
