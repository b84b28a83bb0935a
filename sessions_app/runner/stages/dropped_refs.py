"""Checkouts share branches and the stash, and no rewind brings those back. So a turn names what it dropped."""

import os
import shlex

from review_app.repository import refs
from review_app.repository.refs import Refs
from sessions_app import record
from sessions_app.agents.protocol import Assignment, Recorder
from sessions_app.executors import in_thread
from sessions_app.models import Entry, Turn
from sessions_app.models.payloads import NoteKind
from sessions_app.models.schedule import ScheduledRun
from sessions_app.runner.stage import Stage
from sessions_app.sandbox.policy import recording_access

NAMED = 50


class DroppedRefs(Stage):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._before = Refs()

    async def before_turn(self, assignment: Assignment, recorder: Recorder) -> None:
        await in_thread(self._begin)

    def _begin(self) -> None:
        if self.turn.change_set:
            self._before = refs.of_workspace(recording_access(self.chat), with_stash=True)

    def before_close(self, state: Turn.State) -> list[Entry]:
        change_set = self.turn.change_set
        if change_set is None or not self._before.commits or not change_set.commands.exists():
            return []
        after = refs.of_workspace(recording_access(self.chat), with_stash=True)
        if after == self._before or after.problem:
            return []
        texts = _dropped_in_words(self._before, after)
        if ScheduledRun.objects.filter(chat=self.chat.pk, ended=None).exists():
            texts += _added_in_words(self._before, after)
        readable = [os.fsencode(text).decode(errors="backslashreplace") for text in texts]
        return [record.note(NoteKind.GIT, text, shown=True) for text in readable]


def _deleted_branches(before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    """Leave out a branch that was only renamed, and a worktree's that held no commit of its own."""
    under_new_names = {commit for name, commit in after.items() if name not in before}
    elsewhere = {*after.values(), *_persons(before).values()}
    gone = {name: commit for name, commit in before.items() if name not in after and commit not in under_new_names}
    return _persons(gone) | {name: commit for name, commit in gone.items() if commit not in elsewhere}


def _persons(branches: dict[str, str]) -> dict[str, str]:
    """Leave out the branches of worktrees, which come and go with other chats."""
    return {name: commit for name, commit in branches.items() if not name.startswith("oda/")}


def _added_in_words(before: Refs, after: Refs) -> list[str]:
    """Names new commits and stash entries. They change no file, so a scheduled run would pass for a quiet one."""
    moved = sorted(_persons(after.branches).items() - before.branches.items())
    stashed = [words for commit, words in after.stash.items() if commit not in before.stash]
    texts = [f"The branch {name} was made or moved during this run." for name, _ in moved]
    texts += [f"The stash entry “{words}” was made during this run." for words in stashed]
    return texts[:NAMED]


def _dropped_in_words(before: Refs, after: Refs) -> list[str]:
    texts = [
        f"The branch {name} was deleted during this turn. To bring it back: git branch {shlex.quote(name)} {commit}"
        for name, commit in _deleted_branches(before.branches, after.branches).items()
    ]
    texts += [
        f"The stash entry “{words}” was dropped or popped during this turn. To bring it back: git stash store {commit}"
        for commit, words in before.stash.items()
        if commit not in after.stash
    ]
    if len(texts) <= NAMED:
        return texts
    return [
        *texts[:NAMED],
        f"{len(texts) - NAMED:,} more were dropped. Find their commits with git fsck --unreachable.",
    ]
