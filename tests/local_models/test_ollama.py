import pytest

from tests.local_models.asking import assert_answered, in_settings, send, send_picture
from tests.support.models import notes_in

pytestmark = pytest.mark.timeout(1200)


@pytest.mark.parametrize("provider", ["ollama", "openai-compatible"])
def test_a_message_that_it_would_cut_is_refused_with_the_remedy(provider, chat, use_model, ollama_url):
    use_model(f"{provider}:small", f"{ollama_url}/v1")
    error = send(chat, "Many words. " * 2000).error
    assert "4,096 tokens" in error
    assert "OLLAMA_CONTEXT_LENGTH" in error


def test_a_text_only_model_that_cannot_reason_answers_a_picture_at_high_effort(chat, use_model, ollama_url):
    use_model("ollama:small", ollama_url)
    chat.post("set_effort", effort="high")
    turn = send_picture(chat, "Say hello.")
    assert_answered(turn)
    assert turn.usage.window == 4096
    assert_answered(send(chat, "Say goodbye."))
    pictures, window, reasoning = notes_in(chat)
    assert pictures == "small cannot see pictures. Oda goes on without dot.png."
    assert "only 4,096 tokens" in window
    assert reasoning == "small does not take this reasoning setting, so Oda leaves it out."


def test_a_history_with_calls_from_another_provider_is_taken(chat, model, use_model, ollama_url):
    chat.call("job_list")
    use_model("ollama:small", ollama_url)
    assert_answered(send(chat, "Say hello."))


def test_a_missing_model_and_one_without_tools_are_named(chat, use_model, ollama_url):
    use_model("ollama:missing", ollama_url)
    assert "does not know this model" in send(chat, "Hello").error
    use_model("ollama:without-tools", ollama_url)
    assert "cannot call tools" in send(chat, "Hello").error


def test_settings_list_its_models_and_give_its_window(chat, ollama_url):
    fields = {"provider": "ollama", "base_url": ollama_url, "name": "small", "tools": "read"}
    assert "<option>small:latest</option>" in in_settings(chat, "names/", **fields)
    assert "in Ollama is 4,096 tokens" in in_settings(chat, "test/", **fields)
