"""What a server said before it failed: the end of what a command printed, or an address's answer to a request."""

import os
from collections.abc import Iterable
from typing import TextIO

import httpx2
from pydantic import ValidationError

from sessions_app.tools import ansi

KEPT_BYTES = 2000
# A value as short as "1" or "true" is no key, and hiding it would garble the rest.
SHORTEST_SECRET = 6


class ErrorOutput:
    def __init__(self, file: TextIO) -> None:
        self.file = file
        """A command's standard error. It is opened for appending, so that it can be emptied while the command runs."""
        self.http_status: int | None = None
        """Of the last request, if the server refused it."""

    async def note_response(self, response: httpx2.Response) -> None:
        if response.request.method != "POST":
            return
        self.clear()
        if response.is_error:
            self.http_status = response.status_code
            await response.aread()
            self._add(response.text[:KEPT_BYTES])

    async def note_message(self, message: object) -> None:
        """A command that prints its usage does so where the protocol belongs, and the SDK passes on the mismatch."""
        if isinstance(message, ValidationError):
            self._add(str(message.errors()[0]["input"])[:KEPT_BYTES])

    def clear(self) -> None:
        self.http_status = None
        os.ftruncate(self.file.fileno(), 0)

    def text(self, secrets: Iterable[str]) -> str:
        start = max(os.fstat(self.file.fileno()).st_size - 2 * KEPT_BYTES, 0)
        words = ansi.plain(os.pread(self.file.fileno(), 2 * KEPT_BYTES, start).decode(errors="replace"))
        for secret in secrets:
            # A server would repeat the token of "Bearer TOKEN" by itself.
            key = secret.rpartition(" ")[2]
            if len(key) >= SHORTEST_SECRET:
                words = words.replace(key, "[hidden]")
        return words[-KEPT_BYTES:].strip()

    def _add(self, words: str) -> None:
        os.write(self.file.fileno(), f"{words}\n".encode(errors="replace"))
