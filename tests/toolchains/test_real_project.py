"""A public project is cloned, installed, tested, changed and committed in the default mode, and nothing asks."""

import subprocess
import sys

import pytest

from sessions_app.actions.setup import workspaces
from sessions_app.models import Account, Approval
from tests.support.git import commit_all, git

RELEASE = "sqlparse==0.5.3"
NEW_TEST = """\
import sqlparse


def test_given():
    assert sqlparse.format("given", keyword_case="upper") == "GIVEN"
"""


@pytest.fixture
def origin(scratch):
    """The project's source release, as a repository to clone."""
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", "sqlparse", RELEASE]
    subprocess.run([*download, "--no-cache-dir", "-d", scratch / "release"], check=True)
    [archive] = (scratch / "release").iterdir()
    (scratch / "source").mkdir()
    subprocess.run(["tar", "xf", archive, "-C", scratch / "source"], check=True)
    [project] = (scratch / "source").iterdir()
    git(project, "init", "-q", "-b", "main")
    commit_all(project)
    return project


@pytest.mark.timeout(900)
def test_a_days_work(run, origin, owner, make_chat, model):
    workspace = workspaces.clone(Account.of(owner), str(origin))
    chat = make_chat(owner, workspace.path)
    run("python3 -m venv .venv; .venv/bin/pip install -q -e . pytest", chat)
    assert " passed" in run(".venv/bin/pytest -q", chat)

    change = {
        "old_string": "KEYWORDS_COMMON = {\n",
        "new_string": "KEYWORDS_COMMON = {\n    'GIVEN': tokens.Keyword,\n",
    }
    model.will_call_all(
        ("write", {"file_path": "tests/test_given.py", "content": NEW_TEST}),
        ("bash", {"command": ".venv/bin/pytest -q tests/test_given.py"}),
        ("read", {"file_path": "sqlparse/keywords.py"}),
        ("edit", {"file_path": "sqlparse/keywords.py", **change}),
    )
    assert "1 failed" in chat.send("Make GIVEN a keyword").steps.get(tool="bash").result
    run(".venv/bin/pytest -q", chat)
    run("git switch -c given; git add sqlparse/keywords.py tests/test_given.py; git commit -m 'Add GIVEN'", chat)

    committed = git(workspace.path, "show", "--name-only", "--format=%s", "given").splitlines()
    assert committed == ["Add GIVEN", "", "sqlparse/keywords.py", "tests/test_given.py"]
    assert (chat.session.mode, Approval.objects.count()) == ("workspace-write", 0)
