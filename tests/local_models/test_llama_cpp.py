import pytest

from sessions_app.agents import choices
from sessions_app.agents.llm import request_settings
from sessions_app.agents.llm.client import Client
from sessions_app.agents.llm.failures import ContextOverflow
from tests.local_models.asking import assert_answered, in_settings, send, send_picture
from tests.support.models import notes_in

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(autouse=True)
def served(use_model, llama_cpp_url):
    use_model("openai-compatible:small", llama_cpp_url)


def test_a_window_too_small_for_all_the_tools_is_explained(chat, settings):
    settings.ODA_TOOLS = []
    error = send(chat, "Say hello.").error
    assert "2,048 tokens" in error
    assert "--ctx-size" in error


def test_its_overflow_is_known_and_names_the_window(on_loop):
    with pytest.raises(ContextOverflow, match="2,048 tokens"):
        on_loop(Client(choices.require("")).ask("Answer.", "many words " * 3000))


def test_a_text_only_model_answers_a_picture_at_high_effort(chat):
    chat.post("set_effort", effort="high")
    turn = send_picture(chat, "Say hello.")
    assert_answered(turn)
    assert turn.usage.window == 2048
    assert "small cannot see pictures. Oda goes on without dot.png." in notes_in(chat)


def test_a_streamed_call_runs_and_its_result_goes_back(chat, monkeypatch):
    # So small a model calls nothing by itself. The server's grammar makes it, in the first request.
    forced = [{"extra_body": {"tool_choice": "required", "parallel_tool_calls": False, "max_tokens": 200}}]
    usual_settings = request_settings.settings_for

    def forcing_once(*arguments):
        return usual_settings(*arguments) | (forced.pop() if forced else {})

    monkeypatch.setattr(request_settings, "settings_for", forcing_once)
    turn = send(chat, 'Answer with exactly: <tool_call>{"name": "job_list", "arguments": {}}</tool_call>')
    assert ("job_list", "settled") in turn.steps.values_list("tool", "state")
    assert turn.entries.filter(type="answer").count() > 1, turn.error


def test_settings_list_its_model_and_give_its_window(chat, llama_cpp_url, gguf):
    fields = {"provider": "openai-compatible", "base_url": llama_cpp_url, "name": "small", "tools": "read"}
    assert gguf.name in in_settings(chat, "names/", **fields)
    assert "in llama.cpp is 2,048 tokens" in in_settings(chat, "test/", **fields)
