"""Pushes the branch of a chat's checkout."""

from dataclasses import dataclass, replace
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import pushing, remotes
from review_app.git.pushing import Push
from review_app.git.remotes import Remote
from review_app.repository import branch_state, credentials, layout
from review_app.repository.branch_state import OnBranch
from sessions_app.actions.git import commits
from sessions_app.models import Account, Session
from sessions_app.sandbox.git import git_under, with_listed_hosts
from sessions_app.sandbox.repository import RUNS_CODE

OUT_OF_DATE = "The branch has changed since this dialog was opened, so nothing was pushed. Open Commit again."


@dataclass(frozen=True)
class PushStatus:
    """How a branch stands to its remote, as far as is known without asking that."""

    checkout: OnBranch
    remote: Remote
    unpushed: int
    pull_request_link: str


def checkout_of(chat: Session) -> OnBranch:
    access = commits.git_access(chat)
    return branch_state.on_branch(git_under(access), access)


def status_of(checkout: OnBranch) -> PushStatus | None:
    """Return how the branch stands to its remote, or None without one."""
    try:
        remote = remotes.remote_of(checkout)
    except Refusal:
        return None
    tracking = f"refs/remotes/{remote.name}/{checkout.branch}"
    is_there = tracking in checkout.refs.commits
    known = tracking if is_there else f"--remotes={remote.name}"
    unpushed = int(checkout.git.line("rev-list", "--count", checkout.head, "--not", known, "--"))
    link = ""
    if is_there and not remotes.is_base_branch(checkout, remote):
        link = remotes.pull_request_link(remote.url, checkout.branch)
    return PushStatus(checkout, remote, unpushed, link)


def push(chat: Session, shown: str) -> Push:
    """Push the branch, if it still is at the `position` that the person was `shown`."""
    checkout = checkout_of(chat)
    if shown != checkout.position:
        raise Refusal(OUT_OF_DATE)
    pushed = _push(chat, checkout, remotes.remote_of(checkout))
    pushing.set_upstream(checkout, pushed.remote, commits.git_access(chat))
    if not pushed.was_up_to_date:
        commits.note(chat, f"Pushed {pushed.branch} to {pushed.remote.name}, at {checkout.head[:7]}.")
    return pushed


def _push(chat: Session, checkout: OnBranch, remote: Remote) -> Push:
    account = Account.of(chat.owner)
    folder = remote.folder(checkout.root)
    if folder:
        # Such a remote's own hooks run on this machine, and may be the agent's work, so they stay in the sandbox.
        access = commits.git_access(chat)
        if account.is_trusted:
            access = _with_repository(access, folder)
        return pushing.push(checkout, remote, git_under(access).at(checkout.root))
    if not account.has_network:
        raise Refusal("Your account has no network access, which pushing needs. Ask an administrator.")
    unconfined = commits.unconfined_git(chat)
    if unconfined is None:
        with with_listed_hosts(chat, commits.git_access(chat)) as online:
            return pushing.push(checkout, remote, git_under(online).at(checkout.root))
    with credentials.git_for(checkout.root, unconfined) as git:
        return pushing.push(checkout, remote, git.with_variables(GIT_ALLOW_PROTOCOL=pushing.NETWORK_PROTOCOLS))


def _with_repository(access: Access, folder: Path) -> Access:
    if layout.is_root(folder):
        folder = layout.git_folder(folder)
    is_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    if access.writable is None or not is_repository:
        return access
    protected = (*access.protected, *(folder / name for name in RUNS_CODE))
    return replace(access, writable=(*access.writable, folder), protected=protected)
