"""Daphne, on a socket that is already listening, with turns running on its event loop."""

import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected
from daphne.server import Server, twisted_loop
from django.conf import settings
from twisted.internet import defer, reactor

from oda_site.asgi import application
from sessions_app.actions import runtime

twisted: Any = reactor
# After a restart every open page connects at once, and Daphne would turn away those that wait five seconds.
HANDSHAKE_SECONDS = 60
# A page lets go of the interpreter at each query. Beside busy turns it would wait Python's usual 5 ms each time.
THREAD_SWITCH_SECONDS = 0.0005


class QuietServer(Server):  # type: ignore[misc]
    async def handle_reply(self, protocol: object, message: object) -> None:
        # Daphne drops what is sent to a closed socket, but raises for one that is still closing.
        with suppress(Disconnected):
            await super().handle_reply(protocol, message)


def serve(listener: socket.socket, ready: Callable[[], None]) -> None:
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    runtime.attach(twisted_loop, for_all_turns=not settings.ODA_USE_WORKERS)
    twisted.addSystemEventTrigger(
        "before", "shutdown", lambda: defer.Deferred.fromFuture(twisted_loop.create_task(runtime.shut_down()))
    )
    twisted.callWhenRunning(ready)
    listener.setblocking(False)
    # A file descriptor's endpoint would be taken for IPv4, so the socket is adopted by hand.
    server = QuietServer(
        application,
        endpoints=["adopted"],
        root_path=settings.PUBLIC.path,
        verbosity=0,
        websocket_handshake_timeout=HANDSHAKE_SECONDS,
        websocket_connect_timeout=HANDSHAKE_SECONDS,
    )
    server.endpoints = []
    server.ready_callable = lambda: twisted.adoptStreamPort(listener.fileno(), listener.family, server.http_factory)
    server.run()
