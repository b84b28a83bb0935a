"""Aims a restore at the person's own edit, where a command destroyed one that they made after the message."""

from dataclasses import replace

from review_app.compare import split_lines
from review_app.diffs.file_history import COMMANDS, By, Event
from review_app.restoring.aims import Aim
from review_app.state import State
from review_app.storage import copies


def spared(owner_id: int, aim: Aim) -> Aim:
    """Return the aim for that edit, or the same aim if there is none."""
    changes = [event for event in aim.later if event.by != By.NOBODY]
    start = _start_of_last_commands(changes)
    if aim.git_root or start in (0, len(changes)) or changes[start] not in aim.undone:
        return aim
    previous = changes[start - 1]
    theirs = changes[start].before
    earlier = previous.before if previous.by == By.SOMEONE_ELSE and previous.after.same(theirs) else previous.after
    if earlier.same_bytes(theirs) or not theirs.is_file or _survives(owner_id, earlier, theirs, aim.last_known):
        return aim
    later = changes[start:]
    return replace(aim, target=theirs, source_id=later[0].change_set_id, undone=later, later=later, is_their_edit=True)


def _start_of_last_commands(events: list[Event]) -> int:
    """Return where the unbroken run of commands' changes begins with which the events end."""
    start = len(events)
    while start and events[start - 1].by in COMMANDS:
        start -= 1
        if start and not events[start - 1].after.same_bytes(events[start].before):
            break
    return start


def _survives(owner_id: int, earlier: State, theirs: State, now: State) -> bool:
    """Return whether the file still has a line that the edit added."""
    contents = copies.fetch_small(owner_id, [earlier, theirs, now])
    old, new, left = (set(split_lines(contents.get(state.digest, b""))) for state in (earlier, theirs, now))
    return any(line.strip() for line in (new - old) & left)
