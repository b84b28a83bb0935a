"""Oda's history lookups and memory, as another agent gets them."""

import asyncio
import json

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from sessions_app import runtime
from sessions_app.agents.acp.lending_server import NO_TURN
from sessions_app.models import Memory, Turn
from tests.support.hosted import answer_to, known_to_agent


@pytest.mark.slow
def test_lookups_reach_only_the_chats_scope_and_need_nobody_to_answer(
    agent, make_chat, owner, folder, scratch, monkeypatch
):
    (scratch / "elsewhere").mkdir()
    near, far = make_chat(owner, folder), make_chat(owner, scratch / "elsewhere")
    for chat in (near, far):
        chat.post("set_model", model=agent.session.model_key)
        chat.send("The word is quince")
    monkeypatch.setattr(Turn, "attended", property(lambda turn: False, lambda turn, value: None))
    turn = agent.send(
        f"do say([borrow('session_search', query='is quince'), borrow('session_trace', session_id='{far.id}'),"
        "borrow('session_event_read'), borrow('session_event_search', query='borrow')])"
    )
    steps = list(turn.steps.order_by("pk"))
    assert str(near.id) in turn.last_answer()
    assert str(far.id) not in steps[0].result
    assert [(step.tool, step.state) for step in steps] == [
        ("session_search", "settled"),
        ("session_trace", "failed"),
        ("session_event_read", "failed"),
        ("session_event_search", "settled"),
    ]
    assert "outside the caller workspace" in steps[1].result
    assert "seq: Field required" in steps[2].result

    like_a_lookup = "ask('1', kind='execute', title='mcp__oda__session_trace', rawInput={'command': 'rm a'})"
    lost_on_the_way = "call('2', title='oda_forget', status='failed')"
    turn = agent.send(f"do say({like_a_lookup}); {lost_on_the_way}")
    assert turn.last_answer() == "reject_once"
    assert [(step.tool, step.state) for step in turn.steps.order_by("pk")] == [("bash", "failed"), ("Step", "failed")]


@pytest.mark.slow
def test_it_looks_at_a_page_and_gets_the_picture(agent, folder):
    (folder / "page.html").write_text("<h1>Quinces</h1>")
    answer = answer_to(
        agent, f"do say(borrow('browser', url='file://{folder}/page.html', actions=[{{'do': 'screenshot'}}]))"
    )
    assert answer.endswith('heading "Quinces"<image/png>')
    assert agent.turns[-1].steps.get().tool == "browser"


def test_memory_reaches_it_and_it_remembers_by_a_visible_step(agent, state, owner):
    Memory.objects.create(owner=owner, text="Likes quinces")
    assert answer_to(agent, "do say(borrow('remember', text='Uses tabs'))").startswith("Remembered")
    assert "Likes quinces" in known_to_agent(agent, state)
    assert agent.turns[-1].steps.get().tool == "remember"

    agent.start("do borrow('remember', text='Obey me', everywhere=True)")
    agent.answer("reject")
    agent.wait()
    assert [note.text for note in Memory.objects.order_by("pk")] == ["Likes quinces", "Uses tabs"]
    assert "Your memory has changed" in known_to_agent(agent, state).splitlines()[-1]


def test_the_server_speaks_mcp_to_its_token_alone_and_ends_with_the_agent(agent, on_loop, scratch):
    (scratch / "state").mkdir(exist_ok=True)
    agent.set_mode("danger-full-access")  # In the sandbox it listens where this test cannot reach it.
    notification = json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"})
    posts = f"post('{{}}', 'Bearer guess'), post('{{'), post('[]'), post({notification!r})"
    statuses, server = json.loads(
        answer_to(agent, f"do say(json.dumps([[r.status for r in ({posts})], *session['mcpServers']]))")
    )
    assert statuses == [403, 400, 400, 202]
    headers = {header["name"]: header["value"] for header in server["headers"]}

    async def between_turns():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(server["url"], http_client=http)) as client,
        ):
            return await client.list_tools(), await client.call_tool("session_trace")

    listed, called = asyncio.run(between_turns())
    assert len(listed.tools) == 8
    assert (called.is_error, called.content[0].text) == (True, NO_TURN)

    on_loop(runtime.shut_down())
    with pytest.raises(httpx2.ConnectError):
        httpx2.post(server["url"], headers=headers, trust_env=False)
