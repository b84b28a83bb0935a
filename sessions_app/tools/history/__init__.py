"""Tools that look things up in earlier chats."""
