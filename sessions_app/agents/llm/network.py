"""The HTTP client through which Oda reaches a model."""

import json
from contextlib import suppress

import httpx2
from django.conf import settings

from sessions_app import http_client

CONNECT_SECONDS = 10
# Gemini's library sends this on as the deadline for a whole reply.
WHOLE_REPLY_SECONDS = 3600


def client_for(address: str) -> httpx2.AsyncClient:
    hooks = {"request": [_limit_silence], "response": [_expose_hidden_error]}
    return http_client.client_for(address, timeout=WHOLE_REPLY_SECONDS, event_hooks=hooks)


async def _limit_silence(request: httpx2.Request) -> None:
    """The limit is on each read from the socket, so any bytes count as life: pings and comments too."""
    timeout = httpx2.Timeout(settings.ODA_MODEL_IDLE_SECONDS, connect=CONNECT_SECONDS)
    request.extensions["timeout"] = timeout.as_dict()


async def _expose_hidden_error(response: httpx2.Response) -> None:
    """LM Studio and some gateways send an error as a 200, which the libraries would take for an empty stream."""
    is_json = response.headers.get("Content-Type", "").startswith("application/json")
    if response.status_code != 200 or not is_json:
        return
    with suppress(ValueError):
        match json.loads(await response.aread()):
            case {"error": {"code": int(status)}} if 400 <= status < 600:
                response.status_code = status
            case {"error": error} if error:
                response.status_code = 400
