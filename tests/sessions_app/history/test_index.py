import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection
from django.urls import reverse

from sessions_app.history import index, people, rows, stale
from sessions_app.models import Entry, Session
from tests.sessions_app.history.records import add, chat_with, sql


def indexed():
    if connection.vendor == "sqlite":
        sql("INSERT INTO history_terms (history_terms, rank) VALUES ('integrity-check', 1)")
    return sorted(words.strip() for (words,) in sql("SELECT words FROM history_words"))


def test_catching_up_takes_only_the_chats_asked_for_and_their_new_entries(owner):
    chat = chat_with(owner, "one")
    chat_with(owner, "elsewhere")
    index.catch_up(Session.objects.filter(pk=chat.pk))
    add(chat, "two")
    assert indexed() == ["one"]
    index.catch_up(Session.objects.filter(pk=chat.pk))
    assert indexed() == ["one", "two"]


def test_several_indexers_at_once_index_each_entry_once(owner, monkeypatch):
    monkeypatch.setattr(index, "BATCH_ENTRIES", 7)
    monkeypatch.setattr(index, "BATCH_CHARACTERS", 30)
    words = [f"word{number}" for number in range(150)]
    chat = chat_with(owner, *words)

    def catch_up(_):
        try:
            index.catch_up(Session.objects.all())
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(catch_up, range(4)))
    chat.refresh_from_db()
    assert (indexed(), chat.indexed_seq) == (sorted(words), 150)


@pytest.mark.parametrize(
    "delete",
    [
        lambda chat: chat.delete(),
        lambda chat: chat.owner.delete(),
        lambda chat: sql("DELETE FROM sessions_app_entry WHERE text = 'secret'"),
    ],
    ids=["the chat", "its owner", "in SQL"],
)
def test_deleted_entries_leave_the_index(owner, outsider, delete):
    chat = chat_with(owner, "secret")
    chat_with(outsider, "kept")
    index.catch_up(Session.objects.all())
    assert indexed() == ["kept", "secret"]
    delete(chat)
    assert indexed() == ["kept"]


def test_a_chat_deleted_while_it_is_being_indexed_leaves_nothing(owner, monkeypatch):
    chat = chat_with(owner, "secret")
    monkeypatch.setattr(rows, "tokens_of", lambda text: chat.delete() and [text])
    index.catch_up(Session.objects.all())
    assert indexed() == []


def test_a_gap_in_the_record_does_not_stop_the_index(owner):
    chat_with(owner, "one", "two", "three")
    Entry.objects.filter(seq=2).delete()
    index.catch_up(Session.objects.all())
    assert indexed() == ["one", "three"]


def test_the_index_is_rebuilt_after_a_dump_is_loaded_into_an_empty_database(owner, tmp_path):
    chat = chat_with(owner, "moved house")
    index.catch_up(Session.objects.all())
    call_command("dumpdata", "auth.user", "sessions_app", output=tmp_path / "dump.json", verbosity=0)
    call_command("flush", interactive=False)
    assert indexed() == []
    call_command("loaddata", tmp_path / "dump.json", verbosity=0)
    index.rebuild()
    assert [hit.chat for hit in people.search(owner, "moved house")] == [chat]


def test_a_rebuild_replaces_what_was_indexed(owner):
    chat_with(owner, "old")
    index.catch_up(Session.objects.all())
    Entry.objects.update(text="new")
    index.rebuild()
    assert indexed() == ["new"]


def test_older_chats_are_found_as_before_until_they_are_indexed_again_in_the_background(owner, client, monkeypatch):
    chats = [chat_with(owner, "one", "two", "three") for _ in range(2)]
    for chat in chats:
        add(chat, "the **retry loop** starts", type="answer")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(rows.shown, "passages_of", lambda entry: [entry.text])
        earlier_release.setattr(rows.shown, "is_conversation", lambda entry: False)
        index.catch_up(Session.objects.all())
    sql("INSERT INTO history_stale SELECT id, 0 FROM sessions_app_session")
    monkeypatch.setattr(index, "BATCH_ENTRIES", 2)
    client.force_login(owner)

    def found_by_phrase():
        return [hit.chat for hit in people.search(owner, '"the retry loop starts"')]

    meanwhile = client.get(reverse("search"), {"q": "loop retry"}).text
    assert meanwhile.count("the <mark>retry</mark> <mark>loop</mark> starts") == 2
    assert "indexing 2 older chats again" in meanwhile
    assert found_by_phrase() == []

    for _ in range(2):
        stale.index_again(Session.objects.all(), seconds=0)
    assert found_by_phrase() == [chats[1]]

    asyncio.run(stale.index_all_again())
    assert found_by_phrase() == chats[::-1]
    assert "older chat" not in client.get(reverse("search"), {"q": "loop"}).text
