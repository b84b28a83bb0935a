import json
import re
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core import serializers
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from review_app.masking import mask_formats
from sessions_app.actions.setup import api_tokens, sign_ins
from sessions_app.models import ApiToken
from tests.support.api import Script, refusal
from tests.support.chat import as_seen_by


def oda_token(*arguments):
    printed = StringIO()
    call_command("token", *arguments, stdout=printed, stderr=StringIO())
    return printed.getvalue()


def test_a_token_made_in_settings_is_shown_once_and_stored_hashed(chat):
    response = chat.client.post(reverse("new_api_token"), {"name": "CI", "days": "30"})
    secret = re.search(r"oda_\w{64}", response.text)[0]
    token = api_tokens.find(secret)
    assert response["Cache-Control"] == "no-store"
    assert (token.full_access, (token.expires - timezone.now()).days) == (False, 29)
    assert secret[4:] not in serializers.serialize("json", [token]) + chat.client.get(reverse("settings")).text
    assert secret[4:] not in mask_formats(f"Bearer {secret}")
    chat.client.post(reverse("remove_api_token", args=[token.pk]))
    assert api_tokens.find(secret) is None


def test_an_ordinary_account_gets_no_token_for_full_access(chat, outsider):
    as_seen_by(outsider, chat).client.post(reverse("new_api_token"), {"name": "CI", "full_access": "on"})
    assert not outsider.api_tokens.get().full_access
    with pytest.raises(CommandError, match="cannot use Full access"):
        oda_token("create", "Other", "--full-access", "--user", "outsider")


def test_the_terminal_creates_lists_and_removes_tokens(owner):
    secret = json.loads(oda_token("create", "CI", "--json"))["token"]
    assert api_tokens.find(oda_token("create", "Wide", "--full-access", "--days", "1").strip()).full_access
    assert re.fullmatch(r"CI  Never expires\nWide  Full access · Expires on .+\n", oda_token("list"))
    for wrong in ["create", "CI"], ["create", " "], ["create", "a\nb"], ["create", "a", "--days", "0"], ["remove", "a"]:
        with pytest.raises(CommandError) as error:
            oda_token(*wrong)
        assert error.value.returncode == 2
    oda_token("remove", "CI")
    assert api_tokens.find(secret) is None
    assert [token["name"] for token in json.loads(oda_token("list", "--json"))["tokens"]] == ["Wide"]


@pytest.mark.parametrize(
    "end",
    [
        pytest.param(lambda user: ApiToken.objects.update(expires=timezone.now()), id="expired"),
        pytest.param(lambda user: User.objects.update(is_active=False), id="disabled"),
        pytest.param(sign_ins.end_all, id="disabled and enabled again"),
        pytest.param(User.delete, id="deleted"),
    ],
)
def test_a_token_ends_with_its_time_or_its_account(outsider, end):
    script = Script(outsider, days=1)
    assert script.get("chats").status_code == 200
    end(outsider)
    assert refusal(response := script.get("chats")) == (401, "unauthorized")
    assert response["WWW-Authenticate"] == "Bearer"
