"""Finding a chat from the terminal: `oda list`, `oda open`, short ids and `--continue`."""

import os
import signal
import webbrowser
from uuid import UUID

import httpx2
import pytest

from sessions_app.actions.conversation import chats
from sessions_app.management import page_server
from sessions_app.models import Workspace


@pytest.fixture
def titled(owner, folder):
    def titled(title, user=owner, path=folder, **fields):
        return chats.create(user, Workspace.objects.get_or_create(owner=user, path=str(path))[0], title=title, **fields)

    return titled


def test_list_gives_the_persons_own_used_chats_newest_first(command, titled, outsider, folder, scratch):
    first, second = titled("First"), titled("Second\x1b[2J", path=scratch)
    titled("")
    titled("Helper", parent=first)
    titled("Someone else's", user=outsider)
    item = {"chat": str(first.pk), "title": "First", "workspace": str(folder), "updated": first.updated.isoformat()}
    assert command("list", "--workspace", ".", "--json").json == {"chats": [item]}
    lines = [line.split() for line in command("list").stdout.splitlines()]
    assert [(words[0], words[-1]) for words in lines] == [
        (second.short_id, r"Second\x1b[2J"),
        (first.short_id, "First"),
    ]
    assert "the latest 1 of 2" in command("list", "--limit", 1).stderr


def test_the_start_of_an_id_names_a_chat_unless_several_share_it(command, titled):
    one, other = titled("One", id=UUID("ab12" + "0" * 28)), titled("Other", id=UUID("ab1f" + "f" * 28))
    for start, chat in [("AB12", one), ("ab1fffff-ff", other), (other.pk, other)]:
        assert command("export", start, "--json").json["chat"] == str(chat.pk)
    both = command("export", "ab1")
    assert (both.code, f"{one.pk}  One" in both.stderr, f"{other.pk}  Other" in both.stderr) == (2, True, True)
    for start in ("", "-", "ab2", "%"):
        assert "There is no chat" in command("export", start).stderr


def test_continue_takes_this_folders_latest_chat(command, titled, scratch, folder):
    assert command("run", "Hi", "--continue").code == 2
    (scratch / "link").symlink_to(folder)
    titled("Older")
    latest = titled("Latest", path=scratch / "link")
    titled("Elsewhere", path=scratch)
    assert f"Chat {latest.short_id}, turn 1" in command("run", "Hi", "--continue").stdout
    assert "do not go with" in command("run", "Hi", "--continue", "--worktree").stderr


@pytest.mark.slow
@pytest.mark.sqlite_only(reason="The server that it starts would not find the test's database")
def test_open_starts_a_server_and_opens_the_chat_signed_in(command, titled, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    assert command("open").code == 2
    chat = titled("The total is wrong")
    done = command("open")
    try:
        assert done.stdout == f"Open {opened[0]}\n"
        assert httpx2.get(opened[0], follow_redirects=True, timeout=60).url.path == f"/chats/{chat.pk}/"
        assert command("open", chat.short_id, "--no-browser").stderr == ""
    finally:
        server = page_server.running()
        os.kill(server.process, signal.SIGTERM)
        os.waitpid(server.process, 0)
