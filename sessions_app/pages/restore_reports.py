"""What a restore's report says on the page."""

from dataclasses import dataclass
from functools import cached_property

from review_app.models import Restore
from review_app.models.summaries import Summary, summarise
from sessions_app.models import Entry
from sessions_app.models.payloads import NoteKind

NAMES = 12
NAMES_OUTSIDE_THE_FOLD = 3
WHEN_ALL_IS_DONE: dict[str, str] = {
    NoteKind.RESTORE: "Files restored",
    NoteKind.REVERT: "Change reverted",
    NoteKind.EDIT: "Manual edit",
    NoteKind.USE: "This version's files are in place",
    NoteKind.RECOVER: "Kept copy brought back",
    NoteKind.APPLY: "Applied to your folder",
    NoteKind.MERGE: "Your folder's side was merged into the worktree",
    NoteKind.COMMITS: "Merged into your folder's branch",
}


@dataclass
class ReportView:
    entry: Entry
    restore: Restore
    names: int = NAMES

    @property
    def is_undo(self) -> bool:
        return self.entry.as_note.kind == NoteKind.UNDO

    @property
    def noun(self) -> str:
        if self.restore.kind in (Restore.Kind.APPLY, Restore.Kind.EDIT):
            return self.restore.get_kind_display()
        return "merge" if self.restore.is_merge else "restore"

    @property
    def verb(self) -> str:
        """What happened to a file that was written."""
        return "Written" if self.restore.has_new_contents and not self.is_undo else "Restored"

    @property
    def icon(self) -> str:
        if self.restore.is_edit:
            return "pencil"
        return "git-merge" if self.restore.is_merge else "undo-2"

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.restore, of_undo=self.is_undo, names=self.names)

    @property
    def heading(self) -> str:
        """Says whether all, part or none of it happened."""
        if self.is_undo:
            return self._undo_heading
        summary = self.summary
        if self.restore.at_work and not self.restore.finished:
            return "Writing files…" if self.restore.has_new_contents else "Restoring files…"
        if self.restore.kind == Restore.Kind.COMMITS and not summary.in_git.count:
            return "The merge failed" if self.restore.undo_begun else "The branch is not merged yet"
        if not summary.written:
            return "No files were changed"
        if summary.failed:
            done = "written" if self.restore.is_merge else "put back"
            return f"Only {summary.written:,} of {summary.written + summary.failed:,} files were {done}"
        if self.restore.is_merge:
            left_out = f", with {summary.skipped.count:,} left out" if summary.skipped.count else ""
            return WHEN_ALL_IS_DONE[self.entry.as_note.kind] + left_out
        if summary.skipped.count:
            return f"Files restored, and {summary.skipped.count:,} left different"
        if not summary.files_written:
            return "Git’s state restored"
        return WHEN_ALL_IS_DONE[self.entry.as_note.kind]

    @property
    def _undo_heading(self) -> str:
        if self.restore.at_work:
            return f"Undoing the {self.noun}…"
        if not self.summary.written:
            return "Nothing was undone"
        if self.summary.failed:
            return f"{self.noun.capitalize()} partly undone"
        return f"{self.noun.capitalize()} undone"

    @property
    def undo_state(self) -> str:
        if not self.restore.undo_begun:
            return ""
        if not self.restore.listed_files.filter(undone=True).exists():
            return ""
        return "Partly undone" if self.restore.listed_files.filter(written=True, undone=False).exists() else "Undone"

    @property
    def is_short(self) -> bool:
        """Whether its list is one line, which needs no fold."""
        return self.summary.written + self.summary.skipped.count <= 1

    @property
    def left_different(self) -> str:
        """Names the skipped files, where the list that has them is folded."""
        skipped = self.summary.skipped
        if self.is_short or self.summary.failed or self.restore.at_work or self.names != NAMES:
            return ""
        names = [file.name for file in skipped.first[:NAMES_OUTSIDE_THE_FOLD]]
        return ", ".join(names) + (", …" if skipped.count > len(names) else "")

    @property
    def has_unlisted(self) -> bool:
        summary = self.summary
        return any(part.unlisted for part in (summary.restored, summary.deleted, summary.in_git, summary.skipped))
