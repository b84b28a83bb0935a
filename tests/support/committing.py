"""Uses the commit dialog over HTTP."""

from bs4 import BeautifulSoup

from tests.support.git import git


def name_the_author(folder):
    git(folder, "config", "user.name", "Owner")
    git(folder, "config", "user.email", "owner@example.com")


def add_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def boxes(chat):
    """The dialog's checkboxes, by file name."""
    rows = BeautifulSoup(chat.get("commit"), "html.parser").select(".restore-item")
    return {row.code.text: row.input for row in rows}


def ticked(chat):
    return [box["value"] for box in boxes(chat).values() if box.has_attr("checked")]
