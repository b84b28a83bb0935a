"""A chat's record: the numbered log that only grows, and the announcements that wake its readers."""

from sessions_app.record.log import CHANGING, append, append_aside, locked
from sessions_app.record.new_entry import message, note, result

__all__ = ["CHANGING", "append", "append_aside", "locked", "message", "note", "result"]
