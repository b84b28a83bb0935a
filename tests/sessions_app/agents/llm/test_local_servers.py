"""The pages here are as Ollama 0.24 and llama.cpp b9222 send them, less the fields that Oda does not read."""

import pytest

from tests.support.model_server import Reply
from tests.support.models import notes_in


def run_ollama(model, name, window):
    loaded = []

    def load():
        loaded.append({"name": f"{name}:latest", "context_length": window})
        return {"done": True, "done_reason": "load"}

    model.pages = {
        "/v1/models": {"data": [{"id": f"{name}:latest", "owned_by": "library"}]},
        "/api/ps": lambda: {"models": loaded},
        "/api/generate": load,
        "/api/show": {"capabilities": ["completion", "tools"]},
    }


@pytest.mark.parametrize("kind", ["ollama", "openai-compatible"])
def test_a_window_too_small_in_ollama_is_explained_and_nothing_is_sent_until_it_is_raised(
    kind, chat, model, settings, local_name
):
    settings.ODA_MODEL = f"{kind}:{local_name}"
    run_ollama(model, local_name, 2048)
    error = chat.send("Go").error
    assert "is 2,048 tokens" in error
    assert "OLLAMA_CONTEXT_LENGTH" in error
    assert not model.requests
    run_ollama(model, local_name, 32768)
    turn = chat.send("Continue")
    assert (turn.state, turn.usage.window) == ("completed", 32768)
    assert "read_image" not in [tool["function"]["name"] for tool in model.requests[0]["tools"]]


def test_ollama_is_never_sent_more_than_it_would_keep(chat, model, settings, local_name):
    settings.ODA_MODEL = f"ollama:{local_name}"
    settings.ODA_BASE_URL = model.url
    settings.ODA_TOOLS = ["read"]
    run_ollama(model, local_name, 4096)
    model.otherwise = lambda body: Reply(["Done." if body.get("tools") else "A summary."])
    error = chat.send("Many words. " * 2000).error
    assert "window of 4,096 tokens" in error
    assert "OLLAMA_CONTEXT_LENGTH" in error
    assert [chat.send("A short one").state for _ in range(2)] == ["completed", "completed"]
    assert ["only 4,096 tokens" in note and "OLLAMA_CONTEXT_LENGTH" in note for note in notes_in(chat)] == [True]
    assert max(len(str(request)) for request in model.requests) < 4096 * 3.5


def llama_cpp(name):
    return {"/v1/models": {"data": [{"id": "model.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 1024}}]}}


def older_llama_cpp(name):
    listed = {"data": [{"id": "model.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 8192}}]}
    return {"/v1/models": listed, "/props": {"default_generation_settings": {"n_ctx": 1024}}}


def vllm(name):
    return {"/v1/models": {"data": [{"id": "other", "max_model_len": 9}, {"id": name, "max_model_len": 1024}]}}


def lm_studio(name):
    loaded = {"id": name, "state": "loaded", "max_context_length": 32768, "loaded_context_length": 1024}
    return {"/v1/models": {"data": [{"id": name}]}, "/api/v0/models": {"data": [loaded]}}


@pytest.mark.parametrize(
    ("pages", "remedy"),
    [(llama_cpp, "--ctx-size"), (older_llama_cpp, "--ctx-size"), (vllm, "--max-model-len"), (lm_studio, "LM Studio")],
)
def test_each_server_is_asked_for_its_window(pages, remedy, make_chat, owner, model, local_name, settings):
    settings.ODA_CONTEXT_WINDOW = 100_000
    model.pages = pages(local_name)
    error = make_chat(owner, None).send("Go").error
    assert "is 1,024 tokens" in error
    assert remedy in error


def test_a_server_that_answers_nonsense_is_used_all_the_same_and_not_asked_at_each_turn(chat, model, local_name):
    asked = []
    model.pages = {"/v1/models": lambda: asked.append(1) or {"data": [7, {"id": None, "max_model_len": "big"}]}}
    assert [chat.send("Go").state for _ in range(2)] == ["completed", "completed"]
    assert len(asked) == 1
