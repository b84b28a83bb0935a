"""Asks a self-hosted server how it runs a model. Its window is a setting there, often far below the model's own."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

import httpx2

from sessions_app.agents.choices import Connection, Provider

SELF_HOSTED = (Provider.OLLAMA, Provider.COMPATIBLE)
ANSWER_SECONDS = 5
ASK_AGAIN_AFTER_SECONDS = 600
_last_had_nothing_to_say: dict[Connection, float] = {}


@dataclass(frozen=True)
class Program:
    name: str
    how_to_raise_window: str
    hides_overflow: bool = False
    """It answers a prompt that is too long without an error, having dropped part of it."""
    template_switches_reasoning: bool = False
    """Its models take `enable_thinking`, an argument of their chat template."""


OLLAMA = Program(
    "Ollama", "start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or set Context length in its app", hides_overflow=True
)
LM_STUDIO = Program("LM Studio", "load the model in LM Studio with a larger Context Length", hides_overflow=True)
LLAMA_CPP = Program("llama.cpp", "start llama-server with --ctx-size 32768", template_switches_reasoning=True)
VLLM = Program("vLLM", "start vLLM with a larger --max-model-len", template_switches_reasoning=True)


@dataclass(frozen=True)
class Serving:
    program: Program
    window: int | None
    sees_pictures: bool | None = None
    """None if the server does not say."""


async def ask(connection: Connection, http: httpx2.AsyncClient) -> Serving | None:
    """None if the server does not say. One that is down or refuses the key is explained by the request that follows."""
    if connection.provider not in SELF_HOSTED:
        return None
    last_asked = _last_had_nothing_to_say.get(connection)
    if last_asked and time.monotonic() - last_asked < ASK_AGAIN_AFTER_SECONDS:
        return None
    server = _Server(connection, http)
    try:
        if connection.provider == Provider.OLLAMA:
            return await _ask_ollama(server)
        serving = await _ask_compatible(server)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError):
        return None
    if serving is None:
        _last_had_nothing_to_say[connection] = time.monotonic()
    return serving


class _Server:
    def __init__(self, connection: Connection, http: httpx2.AsyncClient) -> None:
        self.model_name = connection.name
        self.api = connection.base_url.rstrip("/")
        self.root = self.api.removesuffix("/v1")
        self._http = http
        self._headers = {"Authorization": f"Bearer {connection.api_key or 'none'}"}

    async def get(self, url: str) -> Any:
        async with asyncio.timeout(ANSWER_SECONDS):
            return _json_of(await self._http.get(url, headers=self._headers))

    async def post_model_name(self, url: str) -> Any:
        return _json_of(await self._http.post(url, json={"model": self.model_name}, headers=self._headers))


def _json_of(response: httpx2.Response) -> Any:
    """None for a path that this kind of server does not have."""
    if response.status_code == 503:
        # llama.cpp says this while it loads, and will have an answer soon.
        response.raise_for_status()
    if not response.is_success:
        return None
    try:
        return response.json()
    except ValueError:
        return None


async def _ask_compatible(server: _Server) -> Serving | None:
    listed = _rows(await server.get(f"{server.api}/models"), "data")
    if not listed:
        return None
    # llama.cpp serves its one model under any name.
    model = _row_named(listed, "id", server.model_name) or listed[0]
    match model:
        case {"owned_by": "llamacpp", "meta": {"n_ctx": int(window)}}:
            return Serving(LLAMA_CPP, window)
        case {"owned_by": "llamacpp"}:
            return await _ask_older_llama_cpp(server)
        case {"max_model_len": int(window)}:
            return Serving(VLLM, window)
    return await _ask_lm_studio(server) or await _ask_ollama(server)


async def _ask_older_llama_cpp(server: _Server) -> Serving:
    match await server.get(f"{server.root}/props"):
        case {"default_generation_settings": {"n_ctx": int(window)}}:
            return Serving(LLAMA_CPP, window)
    return Serving(LLAMA_CPP, None)


async def _ask_lm_studio(server: _Server) -> Serving | None:
    listed = _rows(await server.get(f"{server.root}/api/v0/models"), "data")
    match _row_named(listed, "id", server.model_name):
        case {"loaded_context_length": int(window)}:
            return Serving(LM_STUDIO, window)
        case {"state": "not-loaded"}:
            return Serving(LM_STUDIO, None)
    return None


async def _ask_ollama(server: _Server) -> Serving | None:
    running = await server.get(f"{server.root}/api/ps")
    if not isinstance(running, dict) or "models" not in running:
        return None
    window = _ollama_window(running, server.model_name)
    if window is None:
        # Ollama picks the window when it loads the model, and a request without a prompt only loads it.
        await server.post_model_name(f"{server.root}/api/generate")
        window = _ollama_window(await server.get(f"{server.root}/api/ps"), server.model_name)
    # It drops the pictures for a text-only model without an error.
    match await server.post_model_name(f"{server.root}/api/show"):
        case {"capabilities": list(capabilities)}:
            return Serving(OLLAMA, window, sees_pictures="vision" in capabilities)
    return Serving(OLLAMA, window)


def _ollama_window(running: Any, name: str) -> int | None:
    loaded = _rows(running, "models")
    match _row_named(loaded, "name", name) or _row_named(loaded, "name", f"{name}:latest"):
        case {"context_length": int(window)}:
            return window
    return None


def _rows(answer: Any, key: str) -> list[dict[str, Any]]:
    if not isinstance(answer, dict) or not isinstance(answer.get(key), list):
        return []
    return [row for row in answer[key] if isinstance(row, dict)]


def _row_named(rows: list[dict[str, Any]], key: str, name: str) -> dict[str, Any] | None:
    return next((row for row in rows if str(row.get(key)).casefold() == name.casefold()), None)
