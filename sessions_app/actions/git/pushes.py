"""Pushes the branch of a chat's checkout."""

from dataclasses import dataclass, replace
from pathlib import Path

from django.db.models import QuerySet
from django.utils import timezone

from review_app.access import Access
from review_app.errors import Refusal
from review_app.fields import storable
from review_app.git import pushing, remotes
from review_app.git.own_index import Watch
from review_app.git.remotes import Remote
from review_app.repository import layout
from review_app.repository.branch_state import OnBranch
from sessions_app.actions.git import places
from sessions_app.actions.git.runs import Progress
from sessions_app.forges import addresses
from sessions_app.models import Account, ForgeConnection, PullRequest, Session
from sessions_app.models.hosts import Host
from sessions_app.sandbox.git import git_under, with_listed_hosts
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.repository import RUNS_CODE

OUT_OF_DATE = "The branch has changed since this dialog was opened, so nothing was pushed. Open Commit again."


@dataclass(frozen=True)
class PushStatus:
    """How a branch stands to its remote, as far as is known without asking that."""

    checkout: OnBranch
    remote: Remote
    unpushed: int
    pull_request_link: str
    is_on_forge: bool
    """Whether Oda can open a pull request for it now."""


@dataclass(frozen=True)
class Outcome:
    branch: str
    remote: str
    was_up_to_date: bool
    pull_request_link: str
    is_on_forge: bool


def status_of(chat: Session, *, in_folder: bool = False) -> PushStatus | None:
    """Return how the branch stands to its remote, or None where there is nothing to push to or from."""
    try:
        checkout = places.on_branch(places.access_for(chat, in_folder=in_folder))
        remote = remotes.remote_of(checkout)
    except Refusal:
        return None
    if not checkout.head:
        return None
    tracking = f"refs/remotes/{remote.name}/{checkout.branch}"
    is_there = tracking in checkout.refs.commits
    known = tracking if is_there else f"--remotes={remote.name}"
    unpushed = int(checkout.git.line("rev-list", "--count", checkout.head, "--not", known, "--"))
    link = _link(chat, checkout, remote) if is_there else ""
    has_commits = is_there or unpushed > 0
    is_on_forge = has_commits and not in_folder and _is_on_forge(chat, checkout, remote)
    return PushStatus(checkout, remote, unpushed, link, is_on_forge)


def forge_of(chat: Session, url: str) -> tuple[ForgeConnection, str] | None:
    """Return the owner's connection to a remote's forge, and the remote's project there."""
    connections = list(chat.owner.forges.all())
    if not connections:
        return None
    found = addresses.connection_for(connections, url)
    return found or addresses.connection_for(connections, remotes.without_alias(url, places.unconfined_git(chat)))


def pull_requests_of(chat: Session, checkout: OnBranch) -> QuerySet[PullRequest]:
    """Select the chat's open pull requests from the checkout's branch."""
    return chat.pull_requests.filter(branch=storable(checkout.branch), state=PullRequest.State.OPEN)


def _is_on_forge(chat: Session, checkout: OnBranch, remote: Remote) -> bool:
    return not remotes.is_base_branch(checkout, remote) and forge_of(chat, remote.url) is not None


def _link(chat: Session, checkout: OnBranch, remote: Remote, printed: str = "") -> str:
    if remotes.is_base_branch(checkout, remote):
        return ""
    url = remotes.without_alias(remote.url, places.unconfined_git(chat))
    return remotes.pull_request_link(url, checkout.branch, printed)


def push(progress: Progress, shown: str) -> Outcome:
    """Push the branch, if it still is at the `position` that the person was `shown`."""
    chat = progress.run.chat
    access = places.access_for(chat, in_folder=progress.run.in_folder)
    checkout = places.on_branch(access)
    if shown != checkout.position or not checkout.head:
        raise Refusal(OUT_OF_DATE)
    remote = remotes.remote_of(checkout)
    followed = pull_requests_of(chat, checkout)
    # Before the push, or a poll could take it for someone else's.
    for pull in followed.filter(is_fixing=True):
        followed.filter(pk=pull.pk).update(own_heads=[*pull.own_heads, checkout.head])
    printed = _push(chat, access, checkout, remote, progress)
    followed.update(next_poll=timezone.now(), changed=timezone.now())
    pushing.set_upstream(checkout, remote, access)
    was_up_to_date = "\n=\t" in printed
    if not was_up_to_date:
        places.note(chat, f"Pushed {checkout.branch} to {remote.name}, at {checkout.head[:7]}.")
    is_on_forge = not progress.run.in_folder and _is_on_forge(chat, checkout, remote)
    return Outcome(checkout.branch, remote.name, was_up_to_date, _link(chat, checkout, remote, printed), is_on_forge)


def _push(chat: Session, access: Access, checkout: OnBranch, remote: Remote, watch: Watch) -> str:
    account = Account.of(chat.owner)
    if folder := remote.folder(access.roots.folder if access.roots else checkout.root):
        # Such a remote's own hooks run on this machine, and may be the agent's work, so they stay in the sandbox.
        if account.is_trusted:
            access = _with_repository(access, folder)
        return pushing.push(checkout, replace(remote, url=folder.as_uri()), git_under(access).at(checkout.root), watch)
    if not account.has_network:
        raise Refusal("Your account has no network access, which pushing needs. Ask an administrator.")
    unconfined = places.unconfined_git(chat)
    if unconfined is None:
        with with_listed_hosts(chat, access) as online:
            return pushing.push(checkout, remote, git_under(online).at(checkout.root), watch)
    lfs_url = pushing.lfs_server(checkout)
    # The agent may have written that file, and this git is not held to the list by a sandbox.
    if lfs_url and not HostList.of(chat).entry_for(host := Host.parse(lfs_url)):
        raise Refusal(
            f".lfsconfig sends large files to {host}, which is not listed. Add it in the workspace's settings."
        )
    try:
        with pushing.with_persons_keys(checkout, remote, unconfined, lfs_url) as git:
            return pushing.push(checkout, remote, git, watch)
    except pushing.NoPassword:
        connection, _ = forge_of(chat, remote.url) or (None, "")
        if connection is None:
            raise
    sign_in = pushing.as_header(connection.site, connection.secret())
    with pushing.with_persons_keys(checkout, remote, unconfined, lfs_url, sign_in) as git:
        return pushing.push(checkout, remote, git, watch)


def _with_repository(access: Access, folder: Path) -> Access:
    if layout.is_root(folder):
        folder = layout.git_folder(folder)
    is_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    if access.writable is None or not is_repository:
        return access
    protected = (*access.protected, *(folder / name for name in RUNS_CODE))
    return replace(access, writable=(*access.writable, folder), protected=protected)
