import pytest

from sessions_app.models import McpServer
from sessions_app.sandbox import pool
from sessions_app.tools.mcp.connection import Connection
from tests.support import mcp_server
from tests.support.mcp_chats import STDIO, add_server, results
from tests.support.mcp_over_http import serving
from tests.support.waiting import eventually

IDENTITY = ("mcp__sample__identity", {})


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setattr(pool, "CHECK_SECONDS", 0.02)
    with serving(lambda address: mcp_server.build().streamable_http_app()) as address:
        yield f"{address}/mcp"


def connection_of(chat):
    (connection,) = [idle.process for key, idle in pool._idle.items() if key[0] == chat.id]
    return connection


@pytest.mark.slow
def test_a_server_lives_from_turn_to_turn_until_the_mode_changes(chat, model, folder):
    add_server(STDIO)
    first = results(chat, model, IDENTITY)
    assert results(chat, model, IDENTITY) == first

    model.will_call("mcp__sample__touch", path="made")
    McpServer.objects.update(trusted=False)
    chat.start("Go")
    chat.approval()
    chat.set_mode("read-only")
    chat.answer("allow")
    assert chat.wait().steps.get().result.startswith("Error: ")
    assert not (folder / "made").exists()


@pytest.mark.slow
def test_stop_ends_a_command_that_is_in_a_call(chat, model, folder, monkeypatch):
    monkeypatch.setattr(pool, "CHECK_SECONDS", 600)
    add_server(STDIO)
    model.will_call("mcp__sample__hang", path="began")
    chat.start("Go")
    eventually((folder / "began").exists, patience=120)
    assert chat.stop().state == "stopped"
    assert not connection_of(chat).is_open
    assert connection_of(chat)._task.done()


@pytest.mark.slow
def test_changed_settings_reach_the_next_turn(chat, model, address):
    server = add_server(address, secret="X-Token: old")
    header = ("mcp__sample__header", {"name": "x-token"})
    assert results(chat, model, header) == ["old"]
    server.set_secret("X-Token: new")
    server.save()
    assert results(chat, model, header) == ["new"]


@pytest.mark.parametrize("cause", ["idle", "turned off", "chat deleted"])
def test_a_server_stops_without_another_turn(chat, address, monkeypatch, cause):
    add_server(address)
    chat.send("Hello")
    connection = connection_of(chat)
    assert connection.is_open
    if cause == "idle":
        monkeypatch.setattr(Connection, "idle_seconds", 0)
    elif cause == "turned off":
        McpServer.objects.update(enabled=False)
    else:
        chat.post("delete")
    eventually(connection._task.done)


def test_only_the_chats_used_last_keep_their_servers(chat, make_chat, owner, address, monkeypatch):
    monkeypatch.setattr(Connection, "most_idle_chats", 1)
    add_server(address)
    later = make_chat(owner, None)
    chat.send("Hello")
    earlier_connection = connection_of(chat)
    later.send("Hello")
    eventually(earlier_connection._task.done)
    assert connection_of(later).is_open
