"""Git for what a person asks of a repository. Hooks and filters are the agent's to write, so it runs in the sandbox."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import scratch
from review_app.repository.layout import is_root
from review_app.repository.running import Git
from sessions_app.models import Account, Mode, Session, Workspace
from sessions_app.sandbox.backends import backend_for, wrap
from sessions_app.sandbox.network.chat_network import Link
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.policy import chat_access, trustworthy_path
from sessions_app.sandbox.process import GRACE_SECONDS
from sessions_app.sandbox.repository import git_folders_of


def git_under(access: Access, *, or_unconfined: bool = False) -> Git:
    """Return git in the sandbox of `access`, starting in its workspace. All that it starts ends when Oda dies."""

    def confine(argv: Sequence[str], folder: Path, variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), *argv]
        return wrap(backend_for(access, or_unconfined=or_unconfined), access, command, folder, GRACE_SECONDS)

    return Git(access.workspace, confine)


def git_with_keys(full_access: Access) -> Git:
    """Return git outside the sandbox, to clone, sign and push. No folder that an agent can write is on its path."""
    git = git_under(full_access)

    def confine(argv: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        wrapped, environment = git.confine(argv, cwd, variables)
        return wrapped, environment | {"PATH": trustworthy_path(environment["PATH"])}

    return Git(git.folder, confine)


@contextmanager
def with_listed_hosts(scope: Session | Workspace, access: Access) -> Iterator[Access]:
    """Yield the access with a network, for hooks and filters that download. Git has none otherwise.

    Nobody is asked about a host that is not listed. A refusal from the block names it.
    """
    hosts = HostList.of(scope) if isinstance(scope, Session) else HostList(scope.owner_id, scope.pk)
    with closing(Link(hosts.chat or Account.of(scope.owner), access, hosts)) as link:
        try:
            yield link.access
        except Refusal as refusal:
            refusal.args = (f"{refusal}{hosts.about_refused()}",)
            raise


def git_for(access: Access, worktree_root: Path) -> Git:
    """Return git that may also write that worktree, and the scratch area beside it."""
    assert access.writable is not None
    area = scratch.area_beside(worktree_root)
    area.mkdir(exist_ok=True)
    access = replace(access, writable=(*access.writable, worktree_root, area))
    if not access.trusted:
        access = replace(access, readable=(*access.readable, worktree_root, area))
    return git_under(access)


def git_in_worktree(chat: Session) -> Git:
    """Return git at the top of the chat's worktree. It has the Workspace Write sandbox, whatever the chat's mode."""
    assert chat.worktree
    root = chat.worktree.root
    access = chat_access(chat, Mode.WORKSPACE_WRITE)
    if not is_root(root):
        raise Refusal(f"The worktree has lost its repository. Run this in {chat.workspace}: git worktree repair {root}")
    return git_for(access, root).at(root)


def git_for_restores(access: Access) -> Git:
    """Returns git in the chat's sandbox, which may write the git folder as it is once a rebuild has brought it back."""

    def confine(argv: Sequence[str], folder: Path, variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        return git_under(_with_git_folder_of(access, folder), or_unconfined=True).confine(argv, folder, variables)

    return Git(access.workspace, confine)


def _with_git_folder_of(access: Access, root: Path) -> Access:
    if not access.writable:
        return access
    shared = filter(access.may_read, git_folders_of(root).writable)
    return replace(access, writable=(*access.writable, *shared))
