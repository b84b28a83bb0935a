import json

from tests.support.files import put

BUDGET_BYTES = 15_000
# The address is never asked. It only makes Oda offer `web_search`.
EVERY_TOOL = {"ODA_SEARXNG_URL": "http://search.invalid"}


def size_of_first_request(chat, model, folder):
    """In bytes, with one skill. The spaces that `dumps` adds make it a little larger than on the wire."""
    put(folder / ".claude/skills/ship/SKILL.md", "---\ndescription: Ship a version\n---\nTag it.")
    chat.send("Hello")
    return len(json.dumps(model.requests[-1]))
