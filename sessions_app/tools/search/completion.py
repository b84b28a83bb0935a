"""The file names that are offered while a person types `@name`."""

import heapq
import threading
import time
from dataclasses import dataclass

from review_app import recording
from review_app.access import Access

SUGGESTIONS = 12
TYPING_SECONDS = 5
CACHED_LISTS = 8


@dataclass(frozen=True)
class Answer:
    typed: str
    names: list[str]
    """All that hold `typed`."""
    listed_at: float


_last_answers: dict[Access, Answer] = {}
_lock = threading.Lock()


def suggest_files(access: Access, typed: str) -> list[str]:
    """The folder is listed for each new name, so that a file just made is found. Further letters narrow it."""
    typed = typed.casefold()
    with _lock:
        last = _last_answers.pop(access, None)
    answer = _narrowed(last, typed) or _listed_afresh(access, typed)
    with _lock:
        _last_answers[access] = answer
        if len(_last_answers) > CACHED_LISTS:
            del _last_answers[next(iter(_last_answers))]
    return heapq.nsmallest(SUGGESTIONS, answer.names, key=lambda name: _rank(name, typed))


def _narrowed(last: Answer | None, typed: str) -> Answer | None:
    if last is None or time.monotonic() - last.listed_at > TYPING_SECONDS:
        return None
    if typed == last.typed or not typed.startswith(last.typed):
        return None
    names = _holding(typed, last.names)
    # Before saying that there is no such file, look again.
    if not names:
        return None
    return Answer(typed, names, last.listed_at)


def _listed_afresh(access: Access, typed: str) -> Answer:
    names = _holding(typed, recording.list_names(access))
    return Answer(typed, names, time.monotonic())


def _holding(typed: str, names: list[str]) -> list[str]:
    return [name for name in names if typed in name.casefold()]


def _rank(name: str, typed: str) -> tuple[bool, bool, int]:
    """A match in the file's own name beats one in its folders, and a short path a long one."""
    own_name = name.rpartition("/")[2].casefold()
    return not own_name.startswith(typed), typed not in own_name, len(name)
