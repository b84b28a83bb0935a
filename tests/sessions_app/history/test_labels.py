from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from sessions_app.history.availability import mark_server_start
from sessions_app.models import Job, Session, Turn
from sessions_app.tools.history.session_search import TOOL as SEARCH
from sessions_app.tools.history.session_trace import TOOL as TRACE
from tests.sessions_app.history.records import chat_with, run, sql, unreadable

MINUTE = timedelta(minutes=1)


def turn_in(chat, **fields):
    Turn.objects.create(session=chat, version=chat.current_version(), seq=1, number=1, **fields)


@pytest.mark.parametrize(
    ("use", "availability"),
    [
        (turn_in, "live, persisted"),
        (lambda chat: Job.objects.create(session=chat), "live, persisted"),
        (lambda chat: Session.objects.update(open_until=timezone.now() + MINUTE), "live, persisted"),
        (lambda chat: Session.objects.update(open_until=timezone.now() - MINUTE), "persisted"),
        (lambda chat: turn_in(chat, state="completed"), "persisted"),
        (lambda chat: turn_in(chat, lease_until=timezone.now() - MINUTE), "persisted"),
    ],
    ids=["running turn", "running job", "open page", "closed page", "ended turn", "crashed turn"],
)
def test_a_chat_from_an_earlier_run_is_persisted_and_also_live_while_in_use(owner, use, availability):
    chat = chat_with(owner)
    mark_server_start()
    use(chat)
    assert f"| {availability} |" in run(TRACE, chat).text


def test_a_new_chat_without_a_name_is_live_and_untitled(owner):
    assert "| untitled | live |" in run(TRACE, chat_with(owner)).text


def test_a_chat_whose_state_cannot_be_read_is_unavailable(owner):
    chat = chat_with(owner, title="Taxes")
    with unreadable("sessions_app_job", "lease_until"):
        assert "| Taxes | unavailable |" in run(TRACE, chat).text


def test_a_name_that_cannot_be_read_gives_the_reason(owner, caplog):
    chat = chat_with(owner, title="Taxes")
    with unreadable("sessions_app_session", "title"):
        text = run(TRACE, chat).text
    code = "OperationalError" if connection.vendor == "sqlite" else "ProgrammingError"
    assert f"| untitled (title unavailable: {code}) | live |" in text
    assert str(chat.pk) in caplog.text


@pytest.mark.sqlite_only(reason="PostgreSQL cannot hold a name that is not UTF-8")
def test_one_damaged_name_spoils_no_other(owner):
    chat_with(owner, "tax", title="Whole")
    chat_with(owner, "tax", title="Damaged")
    sql("UPDATE sessions_app_session SET title = CAST(x'ff' AS TEXT) WHERE title = 'Damaged'")
    titles = [hit["chat"]["title"] for hit in run(SEARCH, chat_with(owner), query="tax").card["hits"]]
    assert titles == ["untitled (title unavailable: OperationalError)", "Whole"]
