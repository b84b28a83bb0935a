"""Gives each port of each chat an origin of its own, and lets only the chat's owner in.

Oda's cookies never reach that origin. A page of Oda's sends the browser there with a ticket, which becomes a cookie.
"""

import json
import re
import time
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from django.http.request import split_domain_port
from django.utils.crypto import salted_hmac

from review_app.errors import Refusal
from sessions_app.models import OpenPort, Session
from sessions_app.models.hosts import LOCALHOST, Host
from sessions_app.models.secret import decrypt, encrypt
from sessions_app.sandbox.environment import is_team_server
from sessions_app.sandbox.network.listed import HostList

ENTRANCE = "/.oda/enter"
TICKET_SECONDS = 60
CACHED_SECONDS = 1
HOST_HEADER = re.compile(rb"\r\nhost: *(app-\d+-[0-9a-f]{16})\.", re.IGNORECASE)
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
NO_SECOND_HOST = (
    "This server has no second host name for previews, and an app must not run under Oda's own. "
    "An administrator can set one with ODA_PREVIEW_URL."
)


@dataclass(frozen=True)
class Pass:
    """Admits one sign-in to one origin. It travels encrypted, since it names the sign-in's key."""

    chat_id: str
    port: int
    origin: str
    odas_origin: str
    session_key: str
    expires: float

    def sealed(self) -> str:
        return encrypt(json.dumps(asdict(self)))

    def as_cookie(self) -> str:
        return replace(self, expires=time.time() + settings.SESSION_COOKIE_AGE).sealed()

    @classmethod
    def opened(cls, sealed: str, host: str) -> "Pass | None":
        """Returns the pass if it is for that host, and has not expired."""
        try:
            found = cls(**json.loads(decrypt(sealed, what="The pass")))
        except (Refusal, ValueError, TypeError):
            return None
        is_for_host = host.lower().startswith(f"{_label(found.chat_id, found.port)}.")
        return found if is_for_host and time.time() < found.expires else None


def pattern_for(request: HttpRequest) -> str:
    """Returns the previews' origin with `*` for its first label, or refuses where this server has none."""
    if settings.ODA_PREVIEW_URL:
        return str(settings.ODA_PREVIEW_URL)
    name, port = split_domain_port(request.get_host())
    if settings.ODA_PUBLIC_URL or name not in LOOPBACK_NAMES:
        raise Refusal(NO_SECOND_HOST)
    return f"http://*.localhost:{port}" if port else "http://*.localhost"


def origin_of(request: HttpRequest, chat_id: UUID, port: int) -> str:
    return pattern_for(request).replace("*", _label(str(chat_id), port))


def entrance(request: HttpRequest, chat_id: UUID, port: int, path: str) -> str:
    """Returns the address that lets this request's browser in, and leads on to the path."""
    origin = origin_of(request, chat_id, port)
    odas_origin = f"{request.scheme}://{request.get_host()}"
    session_key = request.session.session_key or ""
    ticket = Pass(str(chat_id), port, origin, odas_origin, session_key, time.time() + TICKET_SECONDS)
    return f"{origin}{ENTRANCE}?{urlencode({'ticket': ticket.sealed(), 'path': path})}"


def is_for_preview(request_head: bytes) -> bool:
    return HOST_HEADER.search(request_head.partition(b"\r\n\r\n")[0]) is not None


def destination(admitted: Pass) -> tuple[bool, OpenPort | None]:
    """Returns whether its sign-in still holds, and the server that it leads to. A page makes hundreds of requests."""
    return _destination(admitted, int(time.monotonic() / CACHED_SECONDS))


@lru_cache(maxsize=256)
def _destination(admitted: Pass, period: int) -> tuple[bool, OpenPort | None]:
    request = HttpRequest()
    request.session = SessionStore(admitted.session_key)
    user = auth.get_user(request)
    ports = OpenPort.of(UUID(admitted.chat_id)).filter(port=admitted.port, session__owner=user.pk or 0)
    return user.is_authenticated, ports.first()


def hosts_for(admitted: Pass, *, afresh: bool) -> list[Host] | None:
    """Returns what its pages may reach: the chat's own servers and its listed hosts. None is any host."""
    if afresh:
        _hosts_for.cache_clear()
    return _hosts_for(UUID(admitted.chat_id), int(time.monotonic() / CACHED_SECONDS))


@lru_cache(maxsize=64)
def _hosts_for(chat_id: UUID, period: int) -> list[Host] | None:
    chat = Session.objects.filter(pk=chat_id).first()
    listed = HostList.of(chat).for_pages() if chat else []
    if listed is None:
        return None
    # To the browser of a team server's user, `localhost` is their own computer.
    ports = [] if is_team_server() else OpenPort.of(chat_id)
    return [*(Host(LOCALHOST, each.port) for each in ports), *listed]


def _label(chat_id: str, port: int) -> str:
    # One chat's app cannot work out the name of another's, to which the browser would add its cookie.
    return f"app-{port}-{salted_hmac('preview', chat_id, algorithm='sha256').hexdigest()[:16]}"
