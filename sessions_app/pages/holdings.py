"""Which of the rarer things a person has at all.

Every open page asks every few seconds, and Django takes far longer to build a query than the database to answer it. So
this is one query, built once for each person.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from sessions_app.models import Approval
from sessions_app.models.schedule import ScheduledRun, ScheduledTask
from sessions_app.models.sharing import Share, Verdict


@dataclass(frozen=True)
class Holdings:
    unanswered_approvals: bool
    runs_in_inbox: bool
    tasks: bool
    shared_chats: bool
    verdicts: bool


def of(user_id: int) -> Holdings:
    with connection.cursor() as cursor:
        cursor.execute(*_query(user_id))
        return Holdings(*map(bool, cursor.fetchone()))


@lru_cache(maxsize=1000)
def _query(user_id: int) -> tuple[str, list[Any]]:
    in_field_order: list[QuerySet[Any]] = [
        Approval.objects.filter(answer="", step__turn__session__owner=user_id),
        ScheduledRun.objects.filter(owner=user_id, in_inbox=True),
        ScheduledTask.objects.filter(owner=user_id),
        Share.open_to(user_id),
        Verdict.objects.filter(chat__owner=user_id),
    ]
    columns = []
    parameters: list[Any] = []
    for rows in in_field_order:
        sql, values = rows.values("pk").query.sql_with_params()
        columns.append(f"EXISTS ({sql})")
        parameters += values
    return f"SELECT {', '.join(columns)}", parameters
