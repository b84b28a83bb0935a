"""What a command's row says of the files that it changed, and of git's state."""

import os
from itertools import takewhile
from pathlib import Path

from django.conf import settings
from django.db.models import Count, Q

from review_app.diffs import git_words
from review_app.models import STATE_PARTS, CommandRun, GitPart, SeenChange
from review_app.recording import card
from review_app.repository.git_state import is_whole
from review_app.state import ABSENT, UNCOPIED_FOLDER
from review_app.storage import copies
from review_app.storage.files import display
from review_app.visible import first_of
from sessions_app.models.payloads import CommandFiles, NamedChange

LISTED_FILES = 50
SUMMED_UP_FILES = 5000
NAMED_ON_THE_ROW = 3


def files_changed_by(run: CommandRun) -> CommandFiles:
    change_set = run.change_set
    moves = list(run.changes.filter(git_part__in=STATE_PARTS))
    in_git = git_words.what_moved(change_set.owner_id, change_set.workspace, moves)
    is_whole_folder = any(
        not is_whole(move.before) or not is_whole(move.after) for move in moves if move.git_part == GitPart.FOLDER
    )
    files = run.changes.filter(git_part__in=[""] if is_whole_folder else ["", GitPart.SETTING])
    first = list(files.order_by("-is_safety_copy", "path")[:SUMMED_UP_FILES])
    if not first:
        return CommandFiles(in_git=in_git) if in_git else CommandFiles()
    counts = {"total": len(first), "off_card": sum(change.is_safety_copy for change in first)}
    if len(first) == SUMMED_UP_FILES:
        counts = files.aggregate(total=Count("pk"), off_card=Count("pk", filter=Q(is_safety_copy=True)))
    return CommandFiles(
        total=counts["total"],
        listed=_listed(change_set.owner_id, change_set.workspace, first[:LISTED_FILES]),
        off_card=counts["off_card"],
        summary=_summary(change_set.workspace, first, counts["total"]),
        in_git=in_git,
    )


def _listed(owner_id: int, workspace: Path, changes: list[SeenChange]) -> list[NamedChange]:
    copied = copies.present(owner_id, [change.before.digest for change in changes if _is_beyond_cards(change)])
    listed = []
    for change in changes:
        named = NamedChange(
            name=_name_of(workspace, change),
            status=card.status_of(change.before, change.after).value,
            is_safety_copy=change.is_safety_copy,
        )
        if _is_beyond_cards(change) and change.before.digest not in copied and not change.before.is_folder:
            named["has_no_copy"] = True
        listed.append(named)
    return listed


def _is_beyond_cards(change: SeenChange) -> bool:
    """Return whether the change replaced something whose bytes no card keeps."""
    return change.before.exists and (change.is_safety_copy or change.before.size > settings.ODA_COMPARE_BYTES)


def _name_of(workspace: Path, change: SeenChange) -> str:
    is_folder = change.before == UNCOPIED_FOLDER or change.before.is_folder
    return display(workspace, change.path) + ("/" if is_folder else "")


def _summary(workspace: Path, changes: list[SeenChange], total: int) -> str:
    """Names what only a safety copy can bring back. A folder that is gone stands for its files."""
    deleted = [change for change in changes if change.after == ABSENT]
    only_deleted = len(deleted) == total
    named = [change for change in changes if _is_beyond_cards(change)]
    if not named or total == 1:
        return ""
    if only_deleted:
        named += deleted
    names = dict.fromkeys(_top_gone(workspace, change) for change in named)
    words = ", ".join(first_of(list(names), NAMED_ON_THE_ROW))
    return f"deleted {words}" if only_deleted else f"changed {total:,} files, including {words}"


def _top_gone(workspace: Path, change: SeenChange) -> str:
    gone = list(takewhile(lambda folder: not os.path.lexists(folder), change.path.parents))
    return f"{display(workspace, gone[-1])}/" if gone else _name_of(workspace, change)
