"""Daphne, on a socket that is already listening, with turns running on its event loop.

tests/oda_site/test_server.py pins what this and `request_bodies` assume of Daphne and Twisted.
"""

import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected
from daphne.server import Server, twisted_loop
from django.conf import settings
from twisted.internet import defer
from twisted.internet import reactor as untyped_reactor

from oda_site.asgi import application
from oda_site.connections import Acceptor
from oda_site.handler import SPOOLED_BODY
from oda_site.request_bodies import SpoolingFactory
from sessions_app import runtime
from sessions_app.runner.running import run_turn

reactor: Any = untyped_reactor
# After a restart every open page connects at once, and Daphne would turn away those that wait five seconds.
HANDSHAKE_SECONDS = 60


class OdaServer(Server):  # type: ignore[misc]
    def __init__(self, listener: socket.socket) -> None:
        super().__init__(
            self._answer,
            endpoints=["Daphne insists on one, which is taken out below"],
            ready_callable=self._adopt_listener,
            root_path=settings.PUBLIC.path,
            verbosity=0,
            websocket_handshake_timeout=HANDSHAKE_SECONDS,
            websocket_connect_timeout=HANDSHAKE_SECONDS,
            # A page may stay open for days.
            websocket_timeout=-1,
            # This limit would also bind what Oda sends, and one prompt may be larger. Frames that arrive keep theirs.
            websocket_max_message_size=0,
        )
        self.endpoints: list[str] = []
        self._listener = listener

    def _adopt_listener(self) -> None:
        factory = SpoolingFactory(self)
        factory.doStart()

        def serve_pages(connection: socket.socket) -> None:
            reactor.adoptStreamConnection(connection.fileno(), connection.family, factory)

        Acceptor(twisted_loop, self._listener, serve_pages).start()

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if scope["type"] == "http":
            scope[SPOOLED_BODY] = protocol.body
        return super().create_application(protocol, scope)

    async def _answer(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        try:
            await application(scope, receive, send)  # type: ignore[arg-type]
        finally:
            if body := scope.get(SPOOLED_BODY):
                body.close()

    async def handle_reply(self, protocol: object, message: object) -> None:
        # Daphne drops what is sent to a closed socket, but raises for one that is still closing.
        with suppress(Disconnected):
            await super().handle_reply(protocol, message)


def serve(listener: socket.socket, ready: Callable[[], None]) -> None:
    if settings.ODA_USE_WORKERS:
        runtime.attach(twisted_loop)
    else:
        runtime.attach(twisted_loop, run_turn)
    reactor.addSystemEventTrigger("before", "shutdown", _stop_turns)
    reactor.callWhenRunning(ready)
    OdaServer(listener).run()


def _stop_turns() -> "defer.Deferred[None]":
    return defer.Deferred.fromFuture(twisted_loop.create_task(runtime.shut_down()))
