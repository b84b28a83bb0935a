"""Gives the forge for a person's connection."""

from django.utils import timezone

from review_app.errors import Code, Refusal
from sessions_app.forges.base import Forge
from sessions_app.forges.errors import Unavailable
from sessions_app.forges.gitea import Gitea
from sessions_app.forges.github import GitHub
from sessions_app.forges.gitlab import GitLab
from sessions_app.models import Account, ForgeConnection
from sessions_app.models.hosts import Host

Kind = ForgeConnection.Kind
FORGES: dict[str, type[Forge]] = {Kind.GITHUB: GitHub, Kind.GITLAB: GitLab, Kind.GITEA: Gitea}


def forge_for(connection: ForgeConnection) -> Forge:
    _require_allowed(connection)
    wait = (connection.retry_at - timezone.now()).total_seconds() if connection.retry_at else 0
    if connection.problem_code == Code.RATE_LIMITED and wait > 0:
        raise Unavailable(Code.RATE_LIMITED, connection.problem, wait)
    return FORGES[connection.kind](connection.site, connection.secret())


def _require_allowed(connection: ForgeConnection) -> None:
    """Oda's own process makes the requests, so an ordinary account must not aim them where it likes."""
    account = Account.of(connection.owner)
    if account.is_trusted:
        return
    # A pattern also covers names that lead into the server's own network.
    entry = Host.parse(connection.site).first_cover(account.listed_hosts)
    if entry is None or entry.is_pattern:
        raise Refusal(f"Your account may not reach {connection}. Ask an administrator to list that host by its name.")
