"""One change that a restore or an undo is to make, and what all that make them share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from review_app.access import Access
from review_app.errors import Code, FileRefusal, Refusal
from review_app.models import FileWrite, Restore, RestoredFile
from review_app.state import State, path_key
from review_app.storage.checkouts import CheckoutLease

CHANGED_SINCE_CHOSEN = "changed outside Oda after it was chosen"
CHANGED_SINCE_RESTORE = "changed since the restore"


@dataclass(eq=False)
class Move:
    file: RestoredFile
    expected: State
    wanted: State
    new_folders: int
    """How many folders above it go with it, if it is deleted and they are empty then."""
    is_skipped: bool = False


class Mover:
    def __init__(self, restore: Restore, access: Access, lease: CheckoutLease, *, undoing: bool) -> None:
        self._restore = restore
        self._access = access
        self._lease = lease
        self._undoing = undoing

    def write_for(self, move: Move, before: State, after: State, path: Path | None = None) -> FileWrite:
        """Return the move's row for the journal, or the row of what followed from it at another `path`."""
        path = path or move.file.path
        return FileWrite(
            owner_id=self._restore.owner_id,
            chat_key=self._restore.chat_key,
            restored_file=move.file,
            is_undo=self._undoing,
            path=path,
            key=path_key(path),
            before=before,
            after=after,
        )

    def skip(self, moves: Sequence[Move], refusal: Refusal) -> None:
        """Leave these moves unmade, with the reason in the report."""
        reason = refusal.cause if isinstance(refusal, FileRefusal) else str(refusal)
        if refusal.code == Code.STALE:
            reason = CHANGED_SINCE_RESTORE if self._undoing else CHANGED_SINCE_CHOSEN
        column = "undo_reason" if self._undoing else "reason"
        for move in moves:
            move.is_skipped = True
            setattr(move.file, column, reason)
        RestoredFile.objects.bulk_update([move.file for move in moves], [column], batch_size=500)
