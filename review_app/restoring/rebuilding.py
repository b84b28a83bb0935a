"""Rebuilds or removes a whole git folder, for a restore or an undo. One row stands for it, and for all its files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from review_app.errors import Refusal
from review_app.models import GitPart
from review_app.repository import git_state, layout
from review_app.repository.git_state import DAMAGED, FOLDER, is_whole
from review_app.restoring.git_rewriting import UNREADABLE
from review_app.restoring.moves import Move
from review_app.restoring.rewriting import Rewriter, by_bundle, clear_the_place
from review_app.state import ABSENT, State
from review_app.storage import journal
from review_app.storage.files import open_folder

MAY_HAVE_MOVED = "another repository could not be rebuilt, and this may be where it went"
# Git needs the first two even when they are empty, and copies hold only files.
NEEDED_FOLDERS = ("objects", "refs", "refs/heads", "refs/tags")


class Rebuilder(Rewriter):
    def rebuild(self, moves: Sequence[Move]) -> None:
        bundles = {_lead_of(bundle): bundle for bundle in by_bundle(moves)}
        has_failed = False
        for lead in sorted(filter(None, bundles), key=lambda lead: not lead.wanted.exists):
            try:
                if has_failed and not lead.wanted.exists:
                    raise Refusal(MAY_HAVE_MOVED)
                self._rebuild_one(lead, [move for move in bundles[lead] if move is not lead])
            except Refusal as refusal:
                self.skip([lead], refusal)
                has_failed = True

    def _rebuild_one(self, lead: Move, files: list[Move]) -> None:
        root, name = git_state.root_and_name(lead.file.path)
        before = self._fingerprint(root) if name == FOLDER else lead.expected
        # One that was cut off halfway may be finished.
        if not before.same(lead.expected) and is_whole(before):
            raise journal.Stale(lead.file.name)
        if self._undoing and lead.wanted != ABSENT:
            # Commits that were made since may need them.
            files = [move for move in files if move.wanted.exists or move.file.git_part != GitPart.OBJECT]
        # Its time comes before those of its files, as that of a scan's change does.
        write = self.write_for(lead, before, lead.wanted)
        self.run(files)
        if failed := next((move.file for move in files if move.is_skipped), None):
            raise Refusal(f"{failed.name}: {failed.undo_reason if self._undoing else failed.reason}")
        if name == FOLDER:
            self._finish_folder(root, lead, files)
            write.after = self._fingerprint(root)
        journal.commit([write], self._access, {})
        journal.mark_landed([write])

    def _finish_folder(self, root: Path, lead: Move, files: list[Move]) -> None:
        if lead.wanted == ABSENT:
            clear_the_place(self._access, root / ".git")
            self.remove_emptied_folders(move for move in files if not move.wanted.exists)
        elif lead.wanted != DAMAGED:
            common = layout.proven_common_folder(root) or root / ".git"
            for folder in filter(self._access.may_write, map(common.joinpath, NEEDED_FOLDERS)):
                with suppress(OSError), open_folder(folder.parent) as parent:
                    os.mkdir(folder.name, dir_fd=parent)
            if not is_whole(self._fingerprint(root)):
                raise Refusal(UNREADABLE)

    def _fingerprint(self, root: Path) -> State:
        return git_state.fingerprint(root, git_state.read(root, self._access))


def _lead_of(bundle: list[Move]) -> Move | None:
    return next((move for move in bundle if move.file.git_part == GitPart.FOLDER), None)
