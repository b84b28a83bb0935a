"""Commits, merges and pushes as the dialog and the terminal do."""

import io
import json

from bs4 import BeautifulSoup
from django.core.management import call_command

from tests.support.git import git


def name_the_author(folder):
    git(folder, "config", "user.name", "Owner")
    git(folder, "config", "user.email", "owner@example.com")


def add_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def oda(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=output)
    return json.loads(output.getvalue())


def oda_commit(chat, message="Do it", *options):
    return oda("commit", chat.id, f"--message={message}", *options)


def boxes(chat, **query):
    """The dialog's checkboxes, by file name."""
    rows = BeautifulSoup(chat.get("commit", **query), "html.parser").select(".restore-item")
    return {row.code.text: row.input for row in rows}


def ticked(chat):
    return [box["value"] for box in boxes(chat).values() if box.has_attr("checked")]


def ticked_names(chat, **query):
    return [name for name, box in boxes(chat, **query).items() if box.has_attr("checked")]


def position(chat, **query):
    return BeautifulSoup(chat.get("commit", **query), "html.parser").select_one("[name=position]")["value"]


def push(chat, *, in_folder=False):
    """Presses Push in the dialog, and returns the answer."""
    query = {"folder": ""} if in_folder else {}
    response = chat.client.post(chat.url("push"), {"position": position(chat, **query)}, query_params=query)
    assert response.status_code == 200, response.text
    return response.text
