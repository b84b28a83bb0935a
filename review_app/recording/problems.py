"""What a chat is told when a recording is incomplete. Cause first, then what is missing."""

import logging

from django.conf import settings

from review_app.models import ChangeSet
from review_app.recording.snapshotter import FolderMissing

log = logging.getLogger(__name__)

ONLY_FILE_STEPS = "Only changes made by file steps are listed; changes made by commands may be missing."
ONLY_WHAT_WAS_SEEN = "The list has what Oda had seen until then. A rewind offers the rest, once the folder can be read."
NO_GIT = f"Git is not available on this computer. {ONLY_FILE_STEPS}"
NEVER_READ = f"The turn ended before Oda had read the folder. {ONLY_FILE_STEPS}"
COMMAND_OUTSIDE_GIT = "A command ran in a folder outside git. What it changed is not listed, and cannot be restored."
INTERRUPTED_COMMAND = (
    "Oda was interrupted before it had recorded a command's changes, and has worked them out from the files' times. "
    "A rewind also offers the files that changed later."
)


def add(change_set: ChangeSet, problem: str) -> None:
    if problem not in change_set.problem:
        change_set.problem = f"{change_set.problem} {problem}".strip()


def of_timeout(change_set: ChangeSet) -> str:
    limit = f"{settings.ODA_SNAPSHOT_SECONDS:g} seconds"
    log.warning("workspace-changes: reading %s took more than %s; no changes recorded", change_set.root, limit)
    return (
        f"Reading the folder took more than {limit}, so this turn’s changes were not recorded. "
        "A rewind can still restore what its file steps changed."
    )


def of_failed_reading(change_set: ChangeSet, error: Exception) -> str:
    if isinstance(error, FolderMissing):
        log.warning("workspace-changes: %s is missing", change_set.workspace)
        return "The folder is missing. If you moved it, point Oda at its new place in the workspace's settings."
    log.warning("workspace-changes: could not read %s: %s", change_set.root, error, exc_info=True)
    return f"Oda could not read the folder ({error})."


def of_failed_copies(change_set: ChangeSet, error: OSError) -> str:
    log.warning("workspace-changes: could not make safety copies of %s: %r", change_set.workspace, error)
    cause = "the folder took too long to list" if isinstance(error, TimeoutError) else str(error)
    return f"Oda could not make safety copies ({cause}), so commands had to ask before they changed the folder."


def of_failed_saving(error: Exception) -> str:
    log.warning("workspace-changes: durable summaries unavailable: %s", error, exc_info=True)
    return f"Oda could not save its record of this turn’s changes ({error}). Files may have changed."


def of_lost_contents(count: int) -> str:
    files = "1 changed file" if count == 1 else f"{count} changed files"
    return f"The contents of {files} could not be kept, so the line totals are incomplete."
