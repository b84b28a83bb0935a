"""Tells what the person wrote from what their message only quotes."""

import re

from sessions_app.models import Entry

# In older chats, the lines that a comment quotes from a file are marked only like this.
QUOTED_LINE = re.compile(r"^>.*\n?", re.MULTILINE)


def own_words(message: Entry) -> str:
    comments = [comment["text"] for comment in message.as_message.comments]
    words = "\n\n".join([message.typed_text, *comments])
    return QUOTED_LINE.sub("", words)
