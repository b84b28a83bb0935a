import pytest

from tests.support.git import git, with_identity
from tests.support.reviewing import commit, put


@pytest.fixture
def with_history(folder):
    """A second commit, a branch, a tag, two stash entries, a staged text and an unstaged one."""
    with_identity(folder)
    git(folder, "switch", "-qc", "topic")
    commit(folder, {"README.md": "On the topic\n"})
    git(folder, "switch", "-q", "main")
    commit(folder, {"README.md": "Second\n", "b.txt": "b\n"})
    git(folder, "tag", "-am", "First release", "v1")
    for words in ("older", "newer"):
        put(folder, {"b.txt": words})
        git(folder, "stash", "push", "-m", words)
    put(folder, {"b.txt": "staged\n"})
    git(folder, "add", "b.txt")
    put(folder, {"b.txt": "staged, and then edited\n"})
