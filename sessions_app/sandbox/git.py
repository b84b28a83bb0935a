"""Git for what a person asks of a repository. Hooks and filters are the agent's to write, so it runs in the sandbox."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from review_app.access import Access
from review_app.repository.running import Git
from sessions_app.sandbox.backends import backend_for, wrap
from sessions_app.sandbox.process import GRACE_SECONDS


def git_under(access: Access, *, or_unconfined: bool = False) -> Git:
    """Return git in the sandbox of `access`, starting in its workspace. All that it starts ends when Oda dies."""

    def confine(argv: Sequence[str], folder: Path, variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), *argv]
        return wrap(backend_for(access, or_unconfined=or_unconfined), access, command, folder, GRACE_SECONDS)

    return Git(access.workspace, confine)
