"""A chat's record: the numbered log that only grows, and the announcements that wake its readers."""

from sessions_app.record.log import CHANGING, append, locked
from sessions_app.record.new_entry import message, note, result

__all__ = ["CHANGING", "append", "locked", "message", "note", "result"]
