"""Checkouts share branches and the stash, and no rewind brings those back. So a turn names what it dropped."""

import shlex

from review_app.git import shared_refs
from review_app.git.shared_refs import SharedRefs
from sessions_app import record
from sessions_app.models import Entry, Turn
from sessions_app.models.payloads import NoteKind
from sessions_app.models.schedule import ScheduledRun
from sessions_app.sandbox.policy import recording_access

NAMED = 50


class RefWatcher:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._before = SharedRefs()

    def begin(self) -> None:
        if self._turn.change_set:
            self._before = shared_refs.read(recording_access(self._turn.session))

    def notes(self) -> list[Entry]:
        change_set = self._turn.change_set
        if change_set is None or self._before == SharedRefs():
            return []
        after = shared_refs.read(recording_access(self._turn.session))
        if after == self._before or not change_set.commands.exists():
            return []
        texts = _in_words(self._before.missing_from(after))
        if ScheduledRun.objects.filter(chat=self._turn.session_id, ended=None).exists():
            texts += _added_in_words(after.added_since(self._before))
        return [record.note(NoteKind.GIT, text, shown=True) for text in texts]


def _added_in_words(added: SharedRefs) -> list[str]:
    """A commit changes no file, so a scheduled run that made one would otherwise pass for a quiet one."""
    texts = [f"The branch {name} was made or moved during this run." for name in added.branches]
    texts += [f"The stash entry “{words}” was made during this run." for words in added.stash.values()]
    return texts[:NAMED]


def _in_words(missing: SharedRefs) -> list[str]:
    texts = [
        f"The branch {name} was deleted during this turn. To bring it back: git branch {shlex.quote(name)} {commit}"
        for name, commit in missing.branches.items()
    ]
    texts += [
        f"The stash entry “{words}” was dropped or popped during this turn. To bring it back: git stash store {commit}"
        for commit, words in missing.stash.items()
    ]
    if len(texts) <= NAMED:
        return texts
    return [
        *texts[:NAMED],
        f"{len(texts) - NAMED:,} more were dropped. Find their commits with git fsck --unreachable.",
    ]
