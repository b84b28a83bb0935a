import os

import pytest
from django.urls import reverse

from review_app.errors import Refusal
from sessions_app.actions.forges import connections
from sessions_app.forges import addresses
from sessions_app.models import Account, ForgeConnection
from tests.support.committing import add_program


def test_a_token_is_tried_stored_encrypted_and_shown_to_nobody(chat, forge, settings):
    fields = {"kind": "github", "address": f"{forge.site}/"}
    assert "does not accept that token" in chat.client.post(reverse("connect_forge"), fields | {"token": "x"}).text
    assert "not a token" in chat.client.post(reverse("connect_forge"), fields | {"token": "a\nb…"}).text
    wrong_kind = fields | {"token": forge.token, "kind": "gitlab"}
    assert "does not answer as GitLab does" in chat.client.post(reverse("connect_forge"), wrong_kind).text

    stored = ForgeConnection.objects.get()
    assert (stored.login, stored.secret()) == ("owner", forge.token)
    assert forge.token not in str(list(ForgeConnection.objects.values())) + chat.client.get(reverse("settings")).text
    looked = chat.call(
        "bash", command=f"env; git config --list; grep -r token {settings.ODA_DATA_DIR}", description="x"
    )
    assert "FORGE_TOKEN" not in looked.result
    assert forge.token not in looked.result


def test_an_ordinary_account_reaches_only_a_forge_that_is_listed_by_name(forge, outsider):
    forge.seen.clear()
    for hosts in ("", "*"):
        Account.objects.filter(pk=Account.of(outsider).pk).update(network=True, hosts=hosts)
        outsider.refresh_from_db()
        with pytest.raises(Refusal, match="Ask an administrator"):
            connections.connect(outsider, "github", forge.site, forge.token)
    assert forge.seen == []

    Account.objects.filter(user=outsider).update(hosts=forge.site)
    outsider.refresh_from_db()
    connections.connect(outsider, "github", forge.site, forge.token)
    assert outsider.forges.get().login == "owner"


def test_the_gh_sign_in_is_offered_to_the_owner_alone(chat, forge, scratch, outsider, monkeypatch):
    ForgeConnection.objects.all().delete()
    add_program(scratch / "bin/gh", "exit 1")
    monkeypatch.setenv("PATH", f"{scratch}/bin:{os.environ['PATH']}")
    assert "gh sign-in" not in chat.client.get(reverse("connect_forge")).text
    add_program(scratch / "bin/gh", f"echo {forge.token}")
    assert "Use my gh sign-in" in chat.client.get(reverse("connect_forge")).text

    chat.client.post(reverse("connect_forge"), {"address": forge.site, "gh": ""})
    assert ForgeConnection.objects.get().secret() == forge.token
    assert connections.gh_token(outsider) == ""


@pytest.mark.parametrize(
    ("site", "url", "project"),
    [
        ("https://github.com", "git@github.com:team/shop.git", "team/shop"),
        ("https://github.com", "ssh://git@ssh.github.com:443/team/shop", "team/shop"),
        ("https://github.com", "https://me:secret@GitHub.com/team/shop.git/", "team/shop"),
        ("https://code.example/git", "https://code.example/git/a/b/c.git", "a/b/c"),
        ("https://code.example/git", "ssh://git@code.example:2222/a/b.git", "a/b"),
        ("https://code.example/git", "https://code.example/other/a/b.git", ""),
        ("https://github.com", "https://github.com.evil.example/team/shop", ""),
        ("http://localhost:3000", "http://localhost:3001/team/shop", ""),
        ("https://github.com", "/srv/shop.git", ""),
    ],
)
def test_a_remote_is_matched_to_its_forge(site, url, project):
    assert addresses.project_on(site, url) == project


@pytest.mark.parametrize(
    "written", ["", "ftp://code.example", "https://me:pw@code.example", "a b", "*.example", "x/?y"]
)
def test_what_is_no_forges_address_is_refused(written):
    with pytest.raises(Refusal):
        addresses.site_in(written)
