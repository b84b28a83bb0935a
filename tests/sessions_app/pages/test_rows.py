from pathlib import Path

import pytest

from sessions_app.models import Session, Step, Workspace
from sessions_app.models.payloads import CommandFiles
from sessions_app.pages.outcomes import Outcome
from sessions_app.pages.rows import Row
from sessions_app.pages.viewer import Viewer

OWNER = Viewer.owner_of(Session(owner_id=1, workspace=Workspace(path="/srv/shop")))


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
    row = Row(Step(tool=tool, own_arguments=arguments, state="settled", call_id="call_7"), OWNER)
    assert (row.verb, row.title) == (verb, title)


@pytest.mark.parametrize(
    ("card", "ending", "cause"),
    [
        ({"output": "No errors\n", "exit_code": 0}, "exit 0", ""),
        ({"output": "waiting\n", "exit_code": None}, "timed out", ""),
        ({"output": "", "exit_code": 1}, "exit 1", ""),
        ({"output": "one\ntwo\n\n", "exit_code": 1}, "exit 1", "two"),
        ({"output": "F.\n\x1b[31m=== 1 failed in 0.1s ===\x1b[0m\n", "exit_code": 1}, "exit 1", "1 failed in 0.1s"),
        (
            {"output": "a.c: error: x\n  ^\nmake: *** [a] Error 1\n", "exit_code": 2},
            "exit 2",
            "a.c: error: x",
        ),
        ({"output": "touch: no\n", "exit_code": 0, "denial": "[sandbox: denied]"}, "exit 0", "[sandbox: denied]"),
    ],
)
def test_a_commands_row_says_how_it_ended_and_why(card, ending, cause):
    row = Row(Step(tool="bash", own_arguments={"command": "cd a\n  make"}, state="settled", card=card), OWNER)
    assert (row.command, row.description, row.ending, row.cause) == ("cd a ↵ make", "", ending, cause)
    assert row.went_wrong == (ending != "exit 0" or bool(cause))


@pytest.mark.parametrize(("seconds", "words"), [(None, ""), (0.26, "0.3 s"), (12.4, "12 s"), (119.7, "2 min 0 s")])
def test_a_duration_is_short(seconds, words):
    assert Outcome("exit 0", seconds=seconds).duration == words


@pytest.mark.parametrize(
    ("tool", "arguments", "result", "title", "cause"),
    [
        ("grep", {"pattern": "foo("}, "Error: rg:\n  foo(\nerror: unclosed", "foo(", "rg: error: unclosed"),
        ("web_fetch", {"url": "https://a.example"}, "Error: HTTP 404\nMore", "https://a.example", "HTTP 404"),
        ("read", {"file_path": "a.py"}, 'Error: cannot read "a.py"', "", 'cannot read "a.py"'),
        ("read", {"file_path": "a.py"}, "Error: offset must be positive", "a.py", "offset must be positive"),
    ],
)
def test_a_failed_row_names_its_target_and_the_reason(tool, arguments, result, title, cause):
    row = Row(Step(tool=tool, own_arguments=arguments, state="failed", result=result), OWNER)
    assert (row.title, row.cause) == (title, cause)


@pytest.mark.parametrize(("names", "are_named"), [(["a.py"], False), (["b.py"], True), (["a.py", "b.py"], True)])
def test_an_edits_row_names_its_changes_only_beyond_its_own_file(names, are_named):
    listed = [{"name": name, "status": "modified", "is_safety_copy": False} for name in names]
    files = CommandFiles(total=len(names), listed=listed)
    step = Step(tool="edit", own_arguments={"file_path": "/srv/shop/a.py"}, changed_files=files)
    assert Row(step, OWNER).names_changes == are_named
