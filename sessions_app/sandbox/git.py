"""Git for what a person asks of a repository. Hooks and filters are the agent's to write, so it runs in the sandbox."""

from collections.abc import Sequence
from pathlib import Path

from review_app.access import Access
from review_app.git.runner import Git
from sessions_app.sandbox.backends import backend_for, wrap
from sessions_app.sandbox.process import GRACE_SECONDS


def git_under(access: Access) -> Git:
    """It starts in the workspace, and ends with all that it started when Oda dies."""

    def confine(argv: Sequence[str], folder: Path) -> tuple[list[str], dict[str, str]]:
        return wrap(backend_for(access), access, argv, folder, GRACE_SECONDS)

    return Git(access.workspace, confine)
