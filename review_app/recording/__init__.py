"""Finds out what a turn changed, from snapshots and the journal, and keeps it for as long as the limits say."""

from review_app.recording.lifecycle import (
    begin,
    current_states,
    finish,
    open_change_set,
    scan,
    stop_scanning,
    uncopied,
    warm,
)
from review_app.recording.snapshots.names import list_names
from review_app.recording.step_writes import write_for_step

__all__ = [
    "begin",
    "current_states",
    "finish",
    "list_names",
    "open_change_set",
    "scan",
    "stop_scanning",
    "uncopied",
    "warm",
    "write_for_step",
]
