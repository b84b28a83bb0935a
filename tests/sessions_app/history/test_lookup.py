"""What holds for all five lookups."""

import asyncio
import threading
import uuid

import pytest
from django.db import DatabaseError

from sessions_app.history import matching
from sessions_app.history.lookup import look_up
from sessions_app.models import Entry
from sessions_app.tools.history import (
    session_event_read,
    session_event_search,
    session_event_trace,
    session_search,
    session_trace,
)
from tests.sessions_app.history.records import card_html, chat_with, refusal, run, sql, unreadable

LOOKUPS = {
    "search": lambda chat_id: (session_search.TOOL, {"query": "tax", "session_ids": [str(chat_id)]}),
    "event search": lambda chat_id: (session_event_search.TOOL, {"query": "tax", "session_id": str(chat_id)}),
    "trace": lambda chat_id: (session_trace.TOOL, {"session_id": str(chat_id)}),
    "event trace": lambda chat_id: (session_event_trace.TOOL, {"seq": 1, "session_id": str(chat_id)}),
    "event read": lambda chat_id: (session_event_read.TOOL, {"seq": 1, "session_id": str(chat_id)}),
}
every_lookup = pytest.mark.parametrize("lookup", LOOKUPS.values(), ids=LOOKUPS)


def refusal_for(lookup, caller, chat_id):
    tool, arguments = lookup(chat_id)
    return refusal(tool, caller, **arguments)


@every_lookup
def test_reach_is_the_same_owner_and_the_same_path_as_written(owner, outsider, lookup):
    caller = chat_with(owner)
    for chat_id in uuid.uuid4(), chat_with(outsider, "tax").pk, "not an id\0":
        assert refusal_for(lookup, caller, chat_id) == "session was not found"
    for path in "/other", "/project/", "/Project", "/project/sub", None:
        target = chat_with(owner, "tax", path=path)
        assert refusal_for(lookup, caller, target.pk) == "session target is outside the caller workspace"


@every_lookup
def test_a_lookup_changes_nothing_and_its_card_links_to_the_chat_with_markup_as_text(owner, lookup):
    target = chat_with(owner, "<script>tax</script>", title="<img src=x>")
    record = list(Entry.objects.values())
    tool, arguments = lookup(target.pk)
    html = card_html(tool, run(tool, chat_with(owner), **arguments))
    assert f'<a href="{target.get_absolute_url()}">&lt;img src=x&gt;</a>' in html
    assert "<script>" not in html
    assert list(Entry.objects.values()) == record


def test_a_chat_without_a_workspace_reads_only_itself(owner):
    caller, other = chat_with(owner, "tax", path=None), chat_with(owner, "tax", path=None)
    assert refusal_for(LOOKUPS["search"], caller, other.pk) == (
        "cross-session search is unavailable because the caller session has no workspace"
    )
    for name in "event search", "trace", "event trace", "event read":
        assert refusal_for(LOOKUPS[name], caller, other.pk) == "session target is outside the caller workspace"
        tool, arguments = LOOKUPS[name](caller.pk)
        assert str(caller.pk) in run(tool, caller, **arguments).text


def test_switching_search_off_leaves_the_other_lookups_working(owner, settings):
    settings.ODA_HISTORY_SEARCH = False
    caller, target = chat_with(owner), chat_with(owner, "tax")
    for name in "search", "event search":
        assert refusal_for(LOOKUPS[name], caller, target.pk) == "session search is disabled in this deployment"
    for name in "trace", "event trace", "event read":
        tool, arguments = LOOKUPS[name](target.pk)
        assert str(target.pk) in run(tool, caller, **arguments).text


@pytest.mark.parametrize("name", ["search", "event search"])
def test_a_chat_deleted_in_mid_search_asks_for_a_retry(owner, monkeypatch, name):
    target = chat_with(owner, "tax")
    strongest = matching.Search.strongest

    def then_deleted(search, limit):
        ids = strongest(search, limit)
        target.delete()
        return ids

    monkeypatch.setattr(matching.Search, "strongest", then_deleted)
    assert refusal_for(LOOKUPS[name], chat_with(owner), target.pk) == (
        "session history changed while paging; retry the complete search call"
    )


def test_a_fault_is_logged_in_full_and_kept_out_of_the_chat(owner, caplog):
    caller, target = chat_with(owner), chat_with(owner, "tax")
    with unreadable("history_words", "seq"):
        assert refusal_for(LOOKUPS["search"], caller, target.pk) == "session query operation failed"
    assert "Traceback" in caplog.text
    assert "history_words" in caplog.text


def stop_once_started(caller, lookup, started):
    async def scenario():
        task = asyncio.create_task(look_up(caller, lookup))
        await asyncio.to_thread(started.wait)
        await asyncio.sleep(0.05)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(scenario())


def test_stop_ends_a_running_query_and_allows_no_other(owner, caplog):
    started, events = threading.Event(), []

    def endless(reach):
        started.set()
        try:
            sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n")
        except DatabaseError:
            sql("SELECT 1")
            events.append("went on")
        finally:
            events.append("ended")

    caller = chat_with(owner)
    stop_once_started(caller, endless, started)
    assert events == ["ended"]
    assert not caplog.records
    assert str(caller.pk) in run(session_trace.TOOL, caller).text
