"""Accepts connections, and copies bytes between two sockets.

Each connection has threads of its own. They hold no lock while they copy, so a download does not slow a turn, and git
can use the proxy in a process that has no event loop.
"""

import logging
import os
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from django.db import connection as database

logger = logging.getLogger(__name__)
CHUNK_BYTES = 256 * 1024
BACKLOG = 256


class Listener:
    """Serves each connection to a bound socket on a thread, until it is closed. `room` limits how many at once."""

    def __init__(self, bound: socket.socket, serve: Callable[[socket.socket], None], room: threading.Semaphore) -> None:
        self.port: int = bound.getsockname()[1]
        self._socket = bound
        self._serve = serve
        self._room = room
        self._selector = _selector(os.getpid())
        bound.listen(BACKLOG)
        bound.setblocking(False)
        self._selector.register(bound, selectors.EVENT_READ, self._accept)

    def close(self) -> None:
        self._selector.unregister(self._socket)
        self._socket.close()

    def _accept(self) -> None:
        client, _ = self._socket.accept()
        serve_on_thread(client, self._serve, self._room)


def serve_on_thread(client: socket.socket, serve: Callable[[socket.socket], None], room: threading.Semaphore) -> None:
    """Serves one connection and closes it. Without room, it only closes it."""

    def serve_and_close() -> None:
        try:
            with client, suppress(OSError):
                client.setblocking(True)
                serve(client)
        except Exception:
            logger.exception("the proxy failed on a connection")
        finally:
            room.release()
            database.close()

    if room.acquire(blocking=False):
        threading.Thread(target=serve_and_close, name="oda-proxy", daemon=True).start()
    else:
        client.close()


@cache
def _selector(process_id: int) -> selectors.BaseSelector:
    selector = selectors.DefaultSelector()

    def accept_for_ever() -> None:
        while True:
            for key, _ in selector.select():
                with suppress(OSError):  # It was closed meanwhile, or its client has left.
                    key.data()

    threading.Thread(target=accept_for_ever, name="oda-listeners", daemon=True).start()
    return selector


def bind(unbound: socket.socket, address: str, port: int) -> socket.socket:
    """Binds a new socket, or closes it and raises OSError."""
    try:
        unbound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        unbound.bind((address, port))
    except OSError:
        unbound.close()
        raise
    return unbound


def relay(client: socket.socket, server: socket.socket, edit: Callable[[bytes], bytes] = bytes) -> None:
    """Copies in both directions until both have ended. `edit` is applied to what the client sends."""
    for end in (client, server):
        end.settimeout(None)
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    upload = threading.Thread(target=copy, args=[client, server, edit], name="oda-proxy", daemon=True)
    upload.start()
    copy(server, client)
    upload.join()


def copy(source: socket.socket, target: socket.socket, edit: Callable[[bytes], bytes] = bytes) -> None:
    """Copies until the source ends, and passes that end on. A failure ends both directions."""
    try:
        while received := source.recv(CHUNK_BYTES):
            target.sendall(edit(received))
        target.shutdown(socket.SHUT_WR)
    except OSError:
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
