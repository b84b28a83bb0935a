"""Accepts the server's connections, and gives each to Daphne or to a preview, by the host that it asks for.

Daphne would keep all that an app sends in memory until the browser has read it, so a preview's stay outside.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from sessions_app.live.preview import origins, proxy

PEEKED_BYTES = 16 * 1024
ACCEPTED_AT_ONCE = 100
RETRY_SECONDS = 0.1


class Acceptor:
    def __init__(
        self, loop: asyncio.AbstractEventLoop, listener: socket.socket, serve_pages: Callable[[socket.socket], object]
    ) -> None:
        """`serve_pages` must duplicate the socket that it is given."""
        self._loop = loop
        self._listener = listener
        self._serve_pages = serve_pages

    def start(self) -> None:
        self._listener.setblocking(False)
        self._loop.add_reader(self._listener, self._accept)

    def _accept(self) -> None:
        for _ in range(ACCEPTED_AT_ONCE):
            try:
                connection, _ = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError:  # No descriptor is left just now.
                self._loop.remove_reader(self._listener)
                self._loop.call_later(RETRY_SECONDS, self.start)
                return
            connection.setblocking(False)
            self._loop.add_reader(connection, self._hand_over, connection)

    def _hand_over(self, connection: socket.socket) -> None:
        self._loop.remove_reader(connection)
        with connection, suppress(OSError):
            head = connection.recv(PEEKED_BYTES, socket.MSG_PEEK)
            if origins.is_for_preview(head):
                proxy.take(connection.dup())
            elif head:
                self._serve_pages(connection)
