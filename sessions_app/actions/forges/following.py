"""Reads a pull request's state, checks and threads from its forge."""

import re
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from review_app.errors import Code, Refusal
from review_app.fields import storable
from sessions_app.actions.forges import connections
from sessions_app.forges.base import Forge, Pull
from sessions_app.forges.errors import Missing, Unavailable
from sessions_app.models import ForgeConnection, PullRequest, Turn
from sessions_app.models.forge import Check, ForgeThread
from sessions_app.record import announce
from sessions_app.sandbox.secrets import ChatSecrets
from sessions_app.tools import ansi

SHORTEST_WAIT = timedelta(seconds=15)
LONGEST_WAIT = timedelta(minutes=5)
LOG_LINES = 100
LOG_CHARACTERS = 8000
LOGS_A_POLL = 10
TIMESTAMP = re.compile(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ")


def due() -> QuerySet[PullRequest]:
    """Selects the open pull requests to read now. One whose fix is ready to push does not wait for its time."""
    now = timezone.now()
    connection = ForgeConnection.objects.filter(owner=OuterRef("chat__owner"), site=OuterRef("site"))
    usable = connection.exclude(problem_code=Code.TOKEN_REFUSED).exclude(retry_at__gt=now)
    has_fix = Q(fix_turn__isnull=False, problem="") & ~Q(fix_turn__state=Turn.State.RUNNING)
    followed = PullRequest.objects.filter(state="open", chat__archived=False, chat__owner__is_active=True)
    return followed.filter(Q(next_poll__lte=now) | has_fix, Exists(usable)).select_related("chat").order_by("next_poll")


def claim(pull: PullRequest) -> bool:
    """Sets the time of the next poll, and returns False if another process has. A quiet one is read ever less often."""
    now = timezone.now()
    wait = min(max((now - pull.changed) / 4, SHORTEST_WAIT), LONGEST_WAIT)
    return bool(PullRequest.objects.filter(pk=pull.pk, next_poll=pull.next_poll).update(next_poll=now + wait))


def connection_of(pull: PullRequest) -> ForgeConnection:
    connection = pull.connection()
    if connection is None:
        raise Refusal(pull.trouble)
    return connection


def refresh(pull: PullRequest) -> None:
    """Stores what the forge says now. After a refusal, what it said last stays."""
    connection = connection_of(pull)
    try:
        with connections.using(connection) as forge:
            found = forge.pull(pull.project, pull.number)
            checks, problem = _checks_or_problem(forge, found, pull)
            threads = forge.threads(pull.project, pull.number)
    except Unavailable:
        raise
    except Refusal as refusal:
        _save(pull, {"problem": storable(str(refusal))}, is_news=not pull.problem)
        raise
    new_failures = _failed_ids(checks) - _failed_ids(pull.checks)
    new_posts = _posts_of_others(threads, connection) - _posts_of_others(pull.threads, connection)
    is_news = bool(new_failures or new_posts) or found.state != pull.state
    _save(pull, found.as_fields | {"checks": checks, "threads": threads, "problem": problem}, is_news=is_news)


def _save(pull: PullRequest, fields: dict[str, object], *, is_news: bool) -> None:
    if all(getattr(pull, name) == value for name, value in fields.items()):
        return
    now = timezone.now()
    fields |= {"changed": now, "next_poll": now + SHORTEST_WAIT}
    if is_news:
        fields["news_at"] = now
    PullRequest.objects.filter(pk=pull.pk).update(**fields)
    vars(pull).update(fields)
    announce.changed(pull.chat)


def _failed_ids(checks: list[Check]) -> set[str]:
    return {check["id"] for check in checks if check["state"] == "failed"}


def _posts_of_others(threads: list[ForgeThread], connection: ForgeConnection) -> set[tuple[str, int]]:
    numbered = ((thread, number, post) for thread in threads for number, post in enumerate(thread["posts"]))
    return {(thread["id"], number) for thread, number, post in numbered if post["author"] != connection.login}


def _checks_or_problem(forge: Forge, found: Pull, pull: PullRequest) -> tuple[list[Check], str]:
    """A token that may not read checks can still follow the rest."""
    project, commit = found.tested or (pull.project, found.head)
    try:
        return _with_logs(forge, project, commit, pull) if commit else [], ""
    except Unavailable:
        raise
    except Refusal as refusal:
        return [], storable(f"Its checks cannot be read. {refusal}")


def _with_logs(forge: Forge, project: str, commit: str, pull: PullRequest) -> list[Check]:
    """Returns the commit's checks, each failed one with the end of its log. A log is fetched once."""
    known = {check["id"]: check["log"] for check in pull.failed_checks}
    checks = forge.checks(project, commit)
    failed = [check for check in checks if check["state"] == "failed"]
    for check in failed:
        check["log"] = known.get(check["id"])
    secrets = ChatSecrets(pull.chat)
    for check in [check for check in failed if check["log"] is None][:LOGS_A_POLL]:
        try:
            log = forge.log(project, commit, check)
        except Missing:
            log = ""
        except Refusal as refusal:
            if refusal.code == Code.RATE_LIMITED:
                raise
            # Logs may lie on another host, whose failure must not hide the checks. The next poll tries again.
            continue
        secrets.refresh()
        check["log"] = _end_of(secrets.apply(ansi.plain(log)))
    return checks


def _end_of(log: str) -> str:
    lines = TIMESTAMP.sub("", log).strip().splitlines()
    return storable("\n".join(lines[-LOG_LINES:])[-LOG_CHARACTERS:])
