from pathlib import Path

import pytest

from sessions_app.live.rows import Row
from sessions_app.models import Session, Step, Workspace

CHAT = Session(workspace=Workspace(path="/srv/shop"))


@pytest.mark.parametrize(
    ("tool", "arguments", "verb", "title"),
    [
        ("bash", {"command": "ls", "description": "List files"}, "Shell", "List files"),
        ("bash", {"command": "ls\npwd"}, "Shell", "ls"),
        ("read", {"file_path": "/srv/shop/a/b.py"}, "Read", "a/b.py"),
        ("read", {"file_path": "/srv/shop-old/b.py"}, "Read", "/srv/shop-old/b.py"),
        ("read", {"file_path": f"{Path.home()}/notes.md"}, "Read", "~/notes.md"),
        ("grep", {"pattern": "def "}, "Search", "def"),
        ("teleport", {"to": "Mars"}, "teleport", ""),
        ("teleport", {}, "teleport", "call_7"),
    ],
)
def test_a_title_falls_back_from_description_to_target_to_call_id(tool, arguments, verb, title):
    row = Row(Step(tool=tool, arguments=arguments, state="settled", call_id="call_7"), CHAT)
    assert (row.verb, row.title) == (verb, title)
