import pytest
from django.urls import reverse

from sessions_app.models import LanguageModel
from tests.support.model_server import KEY

NEW = reverse("service", args=["models"])


@pytest.fixture
def typed(model, settings):
    settings.ODA_MODEL = ""
    return {"provider": "openai-compatible", "name": "from-the-page", "base_url": model.url, "secret": KEY}


def test_a_model_added_in_the_page_answers_and_its_key_is_never_shown(chat, model, typed):
    chat.client.post(NEW, typed)
    stored = LanguageModel.objects.get()
    assert chat.send("Hello").state == "completed"
    assert model.requests[0]["model"] == "from-the-page"
    assert KEY not in stored.encrypted_secret
    assert KEY not in chat.client.get(reverse("service", args=["models", stored.pk])).text


def test_test_connection_tries_what_was_typed_and_saves_nothing(chat, typed):
    assert "Connected." in chat.client.post(NEW + "test/", typed).text
    assert "refused the API key" in chat.client.post(NEW + "test/", typed | {"secret": "wrong"}).text
    assert not LanguageModel.objects.exists()


def test_a_stored_key_stays_when_left_empty_but_never_follows_a_new_address(chat, typed):
    chat.client.post(NEW, typed)
    edit = reverse("service", args=["models", LanguageModel.objects.get().pk])
    chat.client.post(edit, typed | {"name": "renamed", "secret": ""})
    assert (LanguageModel.objects.get().name, LanguageModel.objects.get().secret()) == ("renamed", KEY)
    assert "Enter it again" in chat.client.post(edit, typed | {"base_url": typed["base_url"] + "/x", "secret": ""}).text


def test_the_picker_changes_a_chats_model(chat, model, typed):
    for name in ("first", "second"):
        chat.client.post(NEW, typed | {"name": name})
    chat.post("set_model", model=LanguageModel.objects.get(name="second").pk)
    chat.send("Hello")
    assert model.requests[0]["model"] == "second"


def test_an_ordinary_account_cannot_add_a_model(make_chat, outsider, typed):
    assert make_chat(outsider, None).client.post(NEW, typed).status_code == 403
