"""Chats and their messages: sending, queueing, stopping, answering and exporting."""
