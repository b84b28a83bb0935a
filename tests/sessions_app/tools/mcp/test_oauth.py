import re
from html import unescape

import httpx2
import pytest
from django.urls import reverse

from sessions_app.models import McpCredential
from tests.support.mcp_chats import add_server, notes, results
from tests.support.mcp_over_http import Authority, serving

ADD = ("mcp__sample__add", {"a": 2, "b": 3})


@pytest.fixture
def authority():
    return Authority()


@pytest.fixture
def server(authority, chat):
    with serving(authority.app_at) as address:
        yield add_server(f"{address}/mcp")


def allow(chat, server):
    """Returns the address to which the authorization server sends the browser back."""
    dialog = chat.client.post(reverse("mcp_sign_in", args=[server.pk])).text
    page = unescape(re.search(r'href="([^"]+)"', dialog)[1])
    return httpx2.get(page, trust_env=False).headers["Location"]


@pytest.mark.slow
def test_a_sign_in_is_stored_encrypted_renewed_and_revoked(chat, model, server, authority):
    chat.send("Hello")
    assert "it asks for a sign-in" in notes(chat)

    assert chat.client.get(allow(chat, server)).url == reverse("settings")
    assert "Sign out of sample" in chat.client.get(reverse("settings")).text
    assert results(chat, model, ADD) == ["5"]
    (token,) = authority.access_tokens
    stored = McpCredential.objects.get(kind=McpCredential.TOKENS)
    assert token in stored.secret()
    assert token not in stored.encrypted_secret

    authority.access_tokens.clear()
    assert results(chat, model, ADD) == ["5"]

    chat.client.post(reverse("mcp_sign_out", args=[server.pk]))
    assert not authority.refresh_tokens
    assert not McpCredential.objects.exists()


def test_a_sign_in_belongs_to_the_person_who_began_it(chat, make_chat, outsider, server):
    theirs = make_chat(outsider, None)
    way_back = allow(chat, server)
    assert "You are not signed in to sample" in theirs.client.get(way_back).text
    assert chat.client.get(way_back).status_code == 302
    theirs.send("Hello")
    assert "it asks for a sign-in" in notes(theirs)

    chat.client.post(reverse("mcp_server", args=[server.pk]), {"name": "sample", "target": f"{server.target}/moved"})
    assert not McpCredential.objects.exists()
