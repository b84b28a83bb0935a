import re
import subprocess
import sys

import pytest

from sessions_app.tools.mcp import connection
from sessions_app.tools.mcp.tools import tool_name
from tests.support import mcp_server
from tests.support.mcp_chats import STDIO, add_server, notes, results
from tests.support.mcp_over_http import serving


@pytest.fixture
def http_server():
    with serving(lambda address: mcp_server.build().streamable_http_app()) as address:
        yield f"{address}/mcp"


def test_a_stdio_server_runs_in_the_sandbox_with_its_own_secrets(chat, model, scratch, monkeypatch):
    monkeypatch.setenv("ODA_API_KEY", "sk-dummy")
    add_server(STDIO, secret="TOKEN=a=b\n")
    getenv = tool_name("sample", "env.get")
    added, token, key, inside, outside, _ = results(
        chat,
        model,
        ("mcp__sample__add", {"a": 2, "b": 3}),
        (getenv, {"name": "TOKEN"}),
        (getenv, {"name": "ODA_API_KEY"}),
        ("mcp__sample__touch", {"path": "inside"}),
        ("mcp__sample__touch", {"path": "../outside"}),
        ("mcp__sample__draw", {}),
    )
    assert (added, token, key, inside) == ("5", "a=b", "unset", "made")
    assert outside.startswith("Error: ")
    assert not (scratch / "outside").exists()
    assert "Adds two numbers." in model.last_seen
    assert "Count with add." in model.last_seen
    assert "data:image/png;base64," in model.last_seen


@pytest.mark.slow
def test_a_server_that_dies_costs_its_tools_and_not_the_turn(make_chat, owner, model):
    add_server(STDIO)
    add = ("mcp__sample__add", {"a": 2, "b": 3})
    chat = make_chat(owner, None)
    before, crashed, after = results(chat, model, add, ("mcp__sample__crash", {}), add)
    assert before == "5"
    assert crashed.startswith('Error: The MCP server "sample"')
    assert after.startswith('Error: The MCP server "sample"')
    assert results(chat, model, add) == ["5"]


def test_an_untrusted_http_server_asks_and_gets_its_headers(chat, model, http_server):
    add_server(http_server, secret="X-Token=abc", trusted=False)
    for answer, told in [("allow", "abc"), ("reject", 'Error: the user rejected tool "mcp__sample__header"')]:
        model.will_call("mcp__sample__header", name="x-token")
        chat.start("Go")
        chat.answer(answer)
        assert chat.wait().steps.get().result == told


def test_an_address_that_speaks_the_older_transport_is_recognised(chat, model):
    with serving(lambda address: mcp_server.build().sse_app()) as address:
        add_server(f"{address}/sse", secret='Authorization: "Bearer a=b"')
        assert results(chat, model, ("mcp__sample__header", {"name": "authorization"})) == ["Bearer a=b"]


@pytest.mark.slow
def test_servers_that_never_answer_are_named_and_the_others_work(chat, model, http_server, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 3)
    broken = {"missing": "no-such-program", "silent": "sleep 600", "unquoted": "echo 'a", "lost": f"{http_server}/no"}
    for name, target in {**broken, "sample": http_server}.items():
        add_server(target, name)
    assert results(chat, model, ("mcp__sample__add", {"a": 1, "b": 1})) == ["2"]
    assert set(re.findall(r'server "(\w+)" is unavailable', notes(chat))) == set(broken)


def test_altered_names_fit_providers_and_stay_apart():
    names = {tool_name("server", tool) for tool in ["a.b", "a/b", "a_b", "x" * 80, "x" * 81, "查询"]}
    assert len(names) == 6
    assert all(re.fullmatch(r"mcp__server__[A-Za-z0-9_-]{1,51}", name) for name in names)


@pytest.mark.slow
def test_listing_the_tools_imports_no_heavy_library():
    tools = "sessions_app.tools.catalog, sessions_app.tools.mcp, sessions_app.views.agents, sessions_app.agents.drivers"
    script = f"import django, sys; django.setup(); import {tools}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"acp", "mcp", "httpx2", "pydantic_monty", "pypdfium2", "PIL.Image", "markdownify", "bs4", "playwright"}
    assert not heavy & set(modules)
