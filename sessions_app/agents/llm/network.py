"""The HTTP client through which Oda reaches a model."""

import ipaddress
import json
import ssl
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

import httpx2
from django.conf import settings

from review_app.errors import Refusal

CONNECT_SECONDS = 10
# Gemini's library sends this on as the deadline for a whole reply.
WHOLE_REPLY_SECONDS = 3600
CONNECTIONS = httpx2.Limits(max_connections=1000, max_keepalive_connections=100)


def client_for(address: str) -> httpx2.AsyncClient:
    transport = None
    if is_on_this_machine(address):
        # A proxy cannot reach our loopback. A client that is given its transport ignores the proxy variables.
        transport = httpx2.AsyncHTTPTransport(verify=_certificates(), limits=CONNECTIONS)
    try:
        return httpx2.AsyncClient(
            transport=transport,
            verify=_certificates(),
            limits=CONNECTIONS,
            timeout=WHOLE_REPLY_SECONDS,
            event_hooks={"request": [_limit_silence], "response": [_expose_hidden_error]},
        )
    except (ValueError, httpx2.InvalidURL) as error:
        raise Refusal(
            "The proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY cannot be used. "
            "Start its address with http://, https:// or socks5://."
        ) from error


@cache
def _certificates() -> ssl.SSLContext:
    """Reading them takes longer than all the rest of a turn's start."""
    return httpx2.create_ssl_context()


def is_on_this_machine(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return number.is_loopback or number.is_unspecified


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
