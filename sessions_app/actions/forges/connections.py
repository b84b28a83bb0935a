"""Connects a person to a forge, and keeps track of whether it can be used."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from review_app.errors import Code, Refusal
from review_app.fields import storable
from sessions_app import start_environment
from sessions_app.forges import addresses
from sessions_app.forges.base import Forge
from sessions_app.forges.catalog import forge_for
from sessions_app.forges.errors import Missing, Unavailable
from sessions_app.models import ForgeConnection, PullRequest
from sessions_app.record import announce

GH_SECONDS = 5
FIRST_RETRY = timedelta(seconds=30)
LAST_RETRY = timedelta(minutes=30)
NO_PROBLEM = {"problem": "", "problem_code": "", "problem_since": None, "retry_at": None}


def connect(user: User, kind: str, address: str, token: str) -> None:
    """Tries the token, and stores it in place of that address's last one. GitHub and GitLab have a usual address."""
    site = addresses.site_in(address.strip() or addresses.USUAL_SITES.get(kind, ""))
    kind = addresses.PUBLIC_SITES.get(site, kind)
    token = token.strip()
    if kind not in ForgeConnection.Kind.values:
        raise Refusal("Pick the kind of forge.")
    if not (token.isascii() and token.isprintable() and token):
        raise Refusal("That is not a token. Make one in the forge's settings, and paste all of it.")
    tried = ForgeConnection(owner=user, kind=kind, site=site)
    tried.set_secret(token)
    try:
        login = forge_for(tried).login()
    except (Missing, KeyError, TypeError):
        raise Refusal(f"{tried} does not answer as {tried.get_kind_display()} does. Check its address.") from None
    except Unavailable as failure:
        if failure.code == Code.TOKEN_REFUSED:
            raise Refusal(f"{tried} does not accept that token. Check that it is whole and has not expired.") from None
        raise
    fields = {"kind": kind, "login": storable(login), "encrypted_secret": tried.encrypted_secret, **NO_PROBLEM}
    connection, _ = ForgeConnection.objects.update_or_create(owner=user, site=site, defaults=fields)
    _followed_through(connection).update(next_poll=timezone.now(), problem="")
    _announce(connection)


def disconnect(connection: ForgeConnection) -> None:
    """Forgets the token. Its pull requests stay as they were last seen."""
    connection.delete()
    _announce(connection)


def gh_token(user: User, address: str = "") -> str:
    """Returns the token with which `gh` is signed in, or "". It is the machine's owner's, so nobody else gets it."""
    environment = start_environment.variables()
    program = shutil.which("gh", path=environment.get("PATH"))
    if not program or not user.is_superuser:
        return ""
    command = [program, "auth", "token"]
    if address:
        command.append(f"--hostname={addresses.site_in(address).partition('://')[2]}")
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, env=environment, cwd="/", input="", capture_output=True, text=True, timeout=GH_SECONDS, check=True
        ).stdout.strip()
    return ""


@contextmanager
def using(connection: ForgeConnection) -> Iterator[Forge]:
    """Yields the forge, and notes when it stops or starts answering."""
    # A new token may have been stored meanwhile, and this one's failure says nothing of that.
    row = ForgeConnection.objects.filter(pk=connection.pk, encrypted_secret=connection.encrypted_secret)
    try:
        yield forge_for(connection)
    except Unavailable as failure:
        now = timezone.now()
        since = connection.problem_since or now
        # Each wait is as long as all before it.
        wait = timedelta(seconds=failure.wait_seconds) or min(max(now - since, FIRST_RETRY), LAST_RETRY)
        row.update(problem=storable(str(failure)), problem_code=failure.code, problem_since=since, retry_at=now + wait)
        if failure.code != connection.problem_code:
            _announce(connection)
        raise
    if connection.problem:
        row.update(**NO_PROBLEM)
        _announce(connection)


def _followed_through(connection: ForgeConnection) -> QuerySet[PullRequest]:
    return PullRequest.objects.filter(chat__owner=connection.owner_id, site=connection.site, state="open")


def _announce(connection: ForgeConnection) -> None:
    for pull in _followed_through(connection).select_related("chat"):
        announce.changed(pull.chat)
