"""Takes back a change that the person picked in a review, and says which changes are gone."""

from collections.abc import Sequence

from review_app.diffs import patch
from review_app.diffs.ranges import FileDiff
from review_app.diffs.reverted import Marks
from review_app.errors import FileRefusal
from review_app.models import ChangeSet, Restore
from review_app.restoring import revert as machinery
from sessions_app.actions.files import restores
from sessions_app.models import Session, Version
from sessions_app.sandbox.policy import chat_access, recording_access


def revert(version: Version, diff: FileDiff, hunk: int | None) -> None:
    """Without a hunk, the whole file."""
    chat = version.session

    def prepare() -> Restore:
        if hunk is None:
            return machinery.prepare_file(chat.owner_id, chat.pk, diff, chat_access(chat))
        return machinery.prepare_hunk(chat.owner_id, chat.pk, diff, hunk, chat_access(chat))

    for name, reason in restores.in_version(version, "reverting", prepare).report().skipped:
        raise FileRefusal("revert", name, reason)


def marks(chat: Session, diff: FileDiff) -> Marks:
    if not _has_its_folder(chat):
        return Marks()
    return machinery.marks(chat.pk, diff, recording_access(chat))


def patch_without_reverted(chat: Session, change_sets: Sequence[ChangeSet]) -> patch.Patch:
    if not _has_its_folder(chat):
        return patch.build(change_sets)
    return patch.build(change_sets, machinery.marks_for_patch(chat.pk, recording_access(chat)))


def _has_its_folder(chat: Session) -> bool:
    return bool(chat.workspace_id) and recording_access(chat).workspace.is_dir()
