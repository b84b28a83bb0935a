"""A chat's record: the numbered log that only grows, and the announcements that wake its readers."""

from sessions_app.record.entries import message, note, result
from sessions_app.record.log import CHANGING, append, locked

__all__ = ["CHANGING", "append", "locked", "message", "note", "result"]
