"""Works out where a chat's pull request goes."""

from dataclasses import dataclass

from review_app.errors import Refusal
from review_app.git import remotes
from review_app.git.branch_summary import BranchSummary
from review_app.repository.branch_state import OnBranch
from review_app.repository.refs import REMOTES
from sessions_app.actions.git import places, pushes
from sessions_app.forges import addresses
from sessions_app.forges.base import Branch, Forge
from sessions_app.models import ForgeConnection, Session

UPSTREAM = "upstream"


@dataclass(frozen=True)
class Target:
    chat: Session
    checkout: OnBranch
    connection: ForgeConnection
    source: Branch
    project: str
    """The one to merge into. For a fork, that is the project of the remote `upstream`."""
    base_remote: str

    def usual_base(self, forge: Forge) -> str:
        """Returns the branch that the worktree started from, if the project has it, and otherwise its default one."""
        started_from = self.chat.worktree.base_branch if self.chat.worktree else ""
        if f"{REMOTES}{self.base_remote}/{started_from}" in self.checkout.refs.commits:
            return str(started_from)
        return forge.default_branch(self.project)

    def summary(self, base: str) -> BranchSummary:
        """Returns what a pull request into `base` would hold, and refuses one that could not be opened."""
        if self.source == Branch(self.project, base):
            raise _needs_branch(base)
        summary = BranchSummary.of(self.checkout, self.base_remote, base)
        if not summary.messages():
            raise Refusal(f"{self.source.name} has no commit that {base} lacks. Commit first.")
        return summary


def of(chat: Session) -> Target:
    if chat.parent_id:
        raise Refusal("A helper chat has no pull request. Open it from the chat that started this one.")
    checkout = places.on_branch(places.access_for(chat))
    if not checkout.head:
        raise Refusal("This branch has no commit yet. Commit first.")
    remote = remotes.remote_of(checkout)
    found = pushes.forge_of(chat, remote.url)
    if found is None:
        raise Refusal(f"{remote.shown_url} is on no forge that you have connected. Connect it in Settings.")
    connection, project = found
    source = Branch(project, checkout.branch)
    upstream_url = checkout.git.line("remote", "get-url", UPSTREAM, or_exit=2)
    if upstream := addresses.project_on(connection.site, upstream_url):
        return Target(chat, checkout, connection, source, upstream, UPSTREAM)
    # It may have an open one into a branch for releases, and following that would push to it.
    if remotes.is_base_branch(checkout, remote):
        raise _needs_branch(checkout.branch)
    return Target(chat, checkout, connection, source, project, remote.name)


def _needs_branch(base: str) -> Refusal:
    return Refusal(
        f"This chat works on {base} itself, and a pull request needs a branch of its own. "
        "Make one with git switch -c NAME, or start a chat in a worktree."
    )
