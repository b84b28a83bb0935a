"""Chats made row by row, and lookups run on them without a turn."""

import asyncio
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.db import connection
from django.template.loader import render_to_string

from review_app.errors import Refusal
from sessions_app.models import Entry, Session, Step, Version, Workspace


def chat_with(user, *texts, path="/project", **fields):
    workspace = Workspace.objects.get_or_create(owner=user, path=path)[0] if path else None
    chat = Session.objects.create(owner=user, workspace=workspace, **fields)
    Version.objects.create(session=chat)
    add(chat, *texts)
    return chat


def add(chat, *texts, **fields):
    fields = {"type": "message", "version": chat.current_version()} | fields
    Entry.objects.bulk_create(
        Entry(session=chat, seq=seq, text=text, **fields) for seq, text in enumerate(texts, chat.last_seq + 1)
    )
    chat.last_seq += len(texts)
    chat.save(update_fields=["last_seq"])


def start(tool, caller, step=None, **arguments):
    context = SimpleNamespace(chat=caller, step=step or Step(call_seq=caller.last_seq + 1))
    return tool.run(context, tool.arguments(**arguments))


def run(tool, caller, step=None, **arguments):
    """The result, with its card as a step would store it."""
    result = asyncio.run(start(tool, caller, step, **arguments))
    return replace(result, card=result.card.stored())


def refusal(tool, caller, step=None, **arguments):
    with pytest.raises(Refusal) as raised:
        run(tool, caller, step, **arguments)
    return str(raised.value)


def card_html(tool, result):
    return render_to_string(
        tool.template, {"card": tool.card.read(result.card), "step": Step(pk=1, result=result.text)}
    )


def sql(statement, *params):
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def unreadable(table, column):
    sql(f"ALTER TABLE {table} RENAME COLUMN {column} TO damaged")
    try:
        yield
    finally:
        sql(f"ALTER TABLE {table} RENAME COLUMN damaged TO {column}")
