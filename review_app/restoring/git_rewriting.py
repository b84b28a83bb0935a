"""Moves git's state for a restore or an undo. Like a file, each value is journalled before it changes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.db.models import QuerySet

from review_app.errors import Refusal
from review_app.models import FileWrite, GitPart
from review_app.repository import branch_state, git_state, state_writing
from review_app.repository.git_state import FOLDER, HEAD, INDEX, Values, state_of
from review_app.repository.refs import STASH
from review_app.repository.running import Git
from review_app.restoring.items import RETIRED
from review_app.restoring.moves import Move, Mover
from review_app.storage import journal, store

UNREADABLE = "git cannot read this repository"
AFTER_A_FAILURE = "the branch that it goes with could not be moved"
OTHER_COMMIT = "another commit is checked out by now"


class StateMover(Mover):
    def run(self, moves: Sequence[Move], git: Git) -> None:
        by_root: dict[Path, dict[str, Move]] = defaultdict(dict)
        for move in moves:
            root, name = git_state.root_and_name(move.file.path)
            by_root[root][name] = move
        for root, named in by_root.items():
            self._lease.check()
            self._in_repository(git.at(root), named)

    def _in_repository(self, git: Git, moves: dict[str, Move]) -> None:
        root = git.folder
        at_first = git_state.read(root, self._access)
        try:
            if at_first is None:
                raise Refusal(UNREADABLE)
            branch_state.require_free_index(root)
        except Refusal as refusal:
            self.skip(list(moves.values()), refusal)
            return
        values = at_first.copy()
        plain = {name: move for name, move in moves.items() if name not in (HEAD, INDEX, STASH)}
        # A branch `a` must go before a branch `a/b` can come.
        leaving = {name: move for name, move in plain.items() if not move.wanted.exists}
        coming = {name: move for name, move in plain.items() if move.wanted.exists}
        went_well = all([self._step(git, values, leaving), self._step(git, values, coming)])
        for name in filter(moves.__contains__, (HEAD, INDEX, STASH)):
            if went_well or name == STASH:
                went_well &= self._step(git, values, {name: moves[name]})
            else:
                self.skip([moves[name]], Refusal(AFTER_A_FAILURE))
        self._note_side_effects(root, at_first, moves)

    def _step(self, git: Git, values: Values, moves: dict[str, Move]) -> bool:
        """Make the moves in one run of git, and keep `values` up to date. Return whether all were made."""
        changes = {}
        for name, move in moves.items():
            try:
                changes[name] = values.get(name, b""), self._wanted(name, move, values)
            except Refusal as refusal:
                self.skip([move], refusal)
        if not changes:
            return not moves
        writes = [self.write_for(moves[name], state_of(old), state_of(new)) for name, (old, new) in changes.items()]
        try:
            contents = {state_of(value).digest: value for sides in changes.values() for value in sides}
            journal.commit(writes, self._access, contents)
            _write(git, changes)
        except Refusal as refusal:
            FileWrite.objects.filter(pk__in=[write.pk for write in writes]).delete()
            self.skip([moves[name] for name in changes], refusal)
            return False
        journal.mark_landed(writes)
        values.update({name: wanted for name, (_, wanted) in changes.items()})
        return len(changes) == len(moves)

    def _wanted(self, name: str, move: Move, values: Values) -> bytes:
        contents = store.fetch_many(self._restore.owner_id, [move.expected, move.wanted])
        wanted = contents.get(move.wanted.digest)
        now = values.get(name, b"")
        if wanted is None:
            raise Refusal(RETIRED)
        if name == INDEX and self._undoing and git_state.base_of(wanted) != git_state.checked_out(values):
            raise Refusal(OTHER_COMMIT)
        if name in (INDEX, STASH) and move.expected.digest in contents:
            wanted = git_state.taken_back(name, now, before=wanted, after=contents[move.expected.digest])
        elif name not in (INDEX, STASH) and not state_of(now).same(move.expected):
            raise journal.Stale(move.file.name)
        return git_state.with_base(wanted, git_state.checked_out(values)) if name == INDEX else wanted

    def _note_side_effects(self, root: Path, at_first: Values, moves: dict[str, Move]) -> None:
        """Journal what followed from the moves. A later plan would otherwise take it for someone else's work."""
        made = next((move for move in moves.values() if not move.is_skipped), None)
        now = git_state.read(root, self._access)
        if made is None or now is None:
            return
        sides = {FOLDER: (git_state.fingerprint(root, at_first), git_state.fingerprint(root, now))}
        if (INDEX not in moves or moves[INDEX].is_skipped) and now[INDEX] != at_first[INDEX]:
            sides[INDEX] = state_of(at_first[INDEX]), state_of(now[INDEX])
        writes = [self.write_for(made, *states, git_state.path_of(root, name)) for name, states in sides.items()]
        indexes = {state_of(values[INDEX]).digest: values[INDEX] for values in (at_first, now)}
        with suppress(Refusal):
            journal.commit(writes, self._access, indexes)
            journal.mark_landed(writes)


def _write(git: Git, changes: dict[str, tuple[bytes, bytes]]) -> None:
    name, sides = next(iter(changes.items()))
    if name in (HEAD, INDEX, STASH):
        state_writing.set_value(git, name, *sides)
    else:
        state_writing.set_refs(git, changes)


def settle(writes: QuerySet[FileWrite]) -> None:
    """Take back the rows of the moves that a killed process had journalled and not made."""
    read = cache(lambda root: git_state.read(root, None))
    for write in writes.filter(landed=None, restored_file__git_part=GitPart.STATE):
        root, name = git_state.root_and_name(write.path)
        now = (read(root) or {}).get(name, b"")
        if name == INDEX:  # Its base has moved with the branch already.
            now = git_state.with_base(now, git_state.base_of(store.fetch(write.owner_id, write.before) or b""))
        # The stash cannot be read without an account's access. Its row stays, as any does that is in doubt.
        if name != STASH and state_of(now).same(write.before):
            write.delete()
