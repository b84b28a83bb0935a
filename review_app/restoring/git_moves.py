"""The rows that move a repository's HEAD, refs, stash and index back, and which of them are safe to tick."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from review_app.access import Access, Denied
from review_app.diffs import git_words
from review_app.diffs.file_history import By
from review_app.models import Consent
from review_app.repository import git_state, history, layout, refs
from review_app.repository.git_state import HEAD, INDEX, Values, state_of
from review_app.repository.refs import REMOTES, STASH
from review_app.restoring.aims import Aim, Doubt
from review_app.restoring.items import BY_A_COMMAND, CHANGED_OUTSIDE, RETIRED, WIDER_MODE, RestoreItem, item_in_git
from review_app.state import State
from review_app.storage import store

PUSHED = "it would drop commits that were pushed"
OTHERS_COMMITS = "it would drop commits that were made outside Oda"
MAY_BE_YOURS = "it moved while a long command ran, so what it would drop may be yours"
WITH_ITS_FILES = "it goes with files that changed while a long command ran"
CHECKED_OUT = "it stays checked out"
BRANCH_STAYS = "the commit that is checked out does not go back"
MAY_HOLD_FILES = "it may hold the only copy of a file that is not put back"


@dataclass(frozen=True)
class Surroundings:
    """What the rest of the plan means for moves in git."""

    may_hold_text: bool
    """Git took text off the disk that the restore does not bring back, so a commit or the stash may have it alone."""
    has_slow_files: bool
    removed: Collection[Path] = ()
    """The files of the git folders that the restore removes."""


@dataclass
class Move:
    now: bytes
    target: bytes
    consent: Consent = Consent.COMMANDS
    reason: str = BY_A_COMMAND

    def untick(self, consent: Consent, reason: str) -> None:
        if self.consent == Consent.COMMANDS:
            self.consent = consent
            self.reason = reason


class MovePlanner:
    def __init__(
        self, owner_id: int, root: Path, access: Access, values: Values, rebuilt: Mapping[str, State] | None = None
    ) -> None:
        """`rebuilt` has what a rebuild, which comes first, will put in place of `values`."""
        self._owner_id = owner_id
        self._root = root
        self._access = access
        self._contents: dict[str, bytes | None] = {}
        self._values = values | {name: self._content(state) or b"" for name, state in (rebuilt or {}).items()}
        self._moves: dict[str, Move] = {}

    @property
    def objects_needed(self) -> set[bytes]:
        return git_state.objects_named((name, move.target) for name, move in self._moves.items())

    def items(self, aims: Mapping[str, Aim], around: Surroundings) -> list[RestoreItem]:
        changed = {name: aim for name, aim in aims.items() if aim.later}
        for name, aim in changed.items():
            now = self._values.get(name, b"")
            target = self._merged(name, aim, now) if name in (INDEX, STASH) else self._content(aim.target)
            if target is None:
                self._moves[name] = Move(now, now, Consent.IMPOSSIBLE, RETIRED)
            elif target != now and (target or name != HEAD):
                self._moves[name] = Move(now, target)
        for name in self._moves.keys() - {INDEX, STASH}:
            self._judge_ref(name, changed[name], around)
        if STASH in self._moves:
            self._judge_stash(changed[STASH], around)
        self._keep_checkouts_whole(around)
        if INDEX in self._moves:
            self._judge_index(self._moves[INDEX])
        return [self._item(name, move) for name, move in self._moves.items()]

    def _content(self, state: State) -> bytes | None:
        if state.digest not in self._contents:
            self._contents[state.digest] = store.fetch(self._owner_id, state)
        return self._contents[state.digest]

    def _merged(self, name: str, aim: Aim, now: bytes) -> bytes | None:
        """Return the index or stash without what Oda did to it, and with what someone else did."""
        own = [event for event in aim.later if event.by != By.SOMEONE_ELSE]
        if own and self._doubt(aim, now) < Doubt.SOMEONE_ELSE:
            return self._content(aim.target)
        merged = now
        for event in reversed(own):
            contents = store.fetch_many(self._owner_id, [event.before, event.after])
            if not contents.keys() >= {event.before.digest, event.after.digest}:
                return None
            before = contents[event.before.digest]
            merged = git_state.taken_back(name, merged, before=before, after=contents[event.after.digest])
            if name == INDEX:
                merged = git_state.with_base(merged, git_state.base_of(before))
        return merged

    def _doubt(self, aim: Aim, now: bytes) -> Doubt:
        if not state_of(now).same(aim.later[-1].after):
            return Doubt.SOMEONE_ELSE
        return aim.doubt

    def _judge_ref(self, name: str, aim: Aim, around: Surroundings) -> None:
        move = self._moves[name]
        doubt = self._doubt(aim, move.now)
        dropped = self._count_dropped(name, move)
        if doubt == Doubt.SOMEONE_ELSE:
            has_own_part = any(event.by != By.SOMEONE_ELSE for event in aim.later)
            # What the person did is offered only where it lost something, as a background job's reset may.
            if not has_own_part and (dropped != 0 or not move.target or name == HEAD):
                del self._moves[name]
            elif dropped != 0:
                move.untick(Consent.IMPOSSIBLE, OTHERS_COMMITS)
            else:
                move.untick(Consent.EACH, CHANGED_OUTSIDE)
        elif dropped and self._count_dropped(name, move, *pushed_commits(self._root)) != dropped:
            move.untick(Consent.EACH, PUSHED)
        elif dropped != 0 and doubt == Doubt.SLOW_COMMAND:
            move.untick(Consent.SLOW, MAY_BE_YOURS)
        elif dropped != 0 and around.may_hold_text:
            move.untick(Consent.EACH, MAY_HOLD_FILES)
        elif around.has_slow_files and doubt == Doubt.SLOW_COMMAND:
            move.untick(Consent.SLOW, WITH_ITS_FILES)

    def _judge_stash(self, aim: Aim, around: Surroundings) -> None:
        stash = self._moves[STASH]
        if not git_state.listing_of(STASH, stash.now).keys() - git_state.listing_of(STASH, stash.target).keys():
            return
        if any(event.by == By.SLOW_COMMAND for event in aim.later):
            stash.untick(Consent.SLOW, MAY_BE_YOURS)
        elif around.may_hold_text:
            stash.untick(Consent.EACH, MAY_HOLD_FILES)

    def _count_dropped(self, name: str, move: Move, *spared: bytes) -> int | None:
        """Count the commits that a branch would lose or, for anything else, that no branch would hold."""
        if not move.now or move.now.startswith(b"refs/"):
            return 0
        if move.target and name.startswith(refs.BRANCHES):
            holders = [move.target]
        else:
            afterwards = self._values | {other: each.target for other, each in self._moves.items()}
            holders = [value for other, value in afterwards.items() if other.startswith(refs.BRANCHES)]
            # A tag or a detached HEAD loses nothing that a branch holds now. The branch's own row judges that.
            if not name.startswith(refs.BRANCHES):
                holders += [value for other, value in self._values.items() if other.startswith(refs.BRANCHES)]
        if move.now in holders:
            return 0
        return history.count_commits(self._root, self._access, move.now, outside=[*holders, *spared])

    def _keep_checkouts_whole(self, around: Surroundings) -> None:
        """Untick what would delete a checkout's branch, or move one under another checkout's files."""
        head = self._moves.get(HEAD)
        branch = head.target if head and head.consent == Consent.COMMANDS else self._values.get(HEAD, b"")
        index = self._moves.get(INDEX)
        had_no_commit = index is not None and not git_state.base_of(index.target)
        if (move := self._moves.get(os.fsdecode(branch))) and not move.target and not had_no_commit:
            move.untick(Consent.SLOW if head and head.consent == Consent.SLOW else Consent.EACH, CHECKED_OUT)
        others = refs.heads_of_other_checkouts(layout.git_folder(self._root), layout.common_folder(self._root))
        for file, name in others.items():
            if file not in around.removed and (move := self._moves.get(name)) and move.now:
                move.untick(Consent.EACH, CHECKED_OUT)

    def _judge_index(self, index: Move) -> None:
        base = git_state.base_of(index.target)
        if git_state.with_base(index.now, base) == index.target and index.consent != Consent.IMPOSSIBLE:
            del self._moves[INDEX]
        elif self._checked_out_after(Consent.COMMANDS) != base:
            goes_with_slow_moves = self._checked_out_after(Consent.COMMANDS, Consent.SLOW) == base
            index.untick(Consent.SLOW if goes_with_slow_moves else Consent.EACH, BRANCH_STAYS)

    def _checked_out_after(self, *consents: Consent) -> bytes:
        made = {name: move.target for name, move in self._moves.items() if move.consent in consents}
        return git_state.checked_out(self._values | made)

    def _item(self, name: str, move: Move) -> RestoreItem:
        consent = move.consent
        reason = move.reason
        if self._access.writable == ():
            consent = Consent.IMPOSSIBLE
            reason = f"{Denied(self._access.mode)} {WIDER_MODE}"
        words = git_words.what_returns(name, move.now, move.target)
        states = state_of(move.now), state_of(move.target)
        item = item_in_git(self._access.workspace, self._root, name, words, consent, reason, states)
        return replace(item, content=move.target)


def pushed_commits(root: Path) -> list[bytes]:
    """Return the tips of the remotes' branches, as they were last fetched or pushed."""
    found = refs.read(root, [REMOTES]).commits
    return [commit.encode() for ref, commit in found.items() if ref.startswith(REMOTES)]
