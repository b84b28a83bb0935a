"""Daphne, on a socket that is already listening, with turns running on its event loop."""

import socket
from collections.abc import Callable
from typing import Any

from daphne.server import Server, twisted_loop
from django.conf import settings
from twisted.internet import defer, reactor

from oda_site.asgi import application
from sessions_app.actions import runtime

twisted: Any = reactor


def serve(listener: socket.socket, ready: Callable[[], None]) -> None:
    runtime.attach(twisted_loop, for_all_turns=not settings.ODA_USE_WORKERS)
    twisted.addSystemEventTrigger(
        "before", "shutdown", lambda: defer.Deferred.fromFuture(twisted_loop.create_task(runtime.shut_down()))
    )
    twisted.callWhenRunning(ready)
    listener.setblocking(False)
    # A file descriptor's endpoint would be taken for IPv4, so the socket is adopted by hand.
    server = Server(application, endpoints=["adopted"], root_path=settings.PUBLIC.path, verbosity=0)
    server.endpoints = []
    server.ready_callable = lambda: twisted.adoptStreamPort(listener.fileno(), listener.family, server.http_factory)
    server.run()
