"""The end of what a long-lived process printed as errors, to quote when it fails."""

from collections.abc import Iterable

from sessions_app.tools import ansi

QUOTED_BYTES = 2000
# A value as short as "1" or "true" is no key, and hiding it would garble the rest.
SHORTEST_SECRET = 6


class ErrorOutput:
    def __init__(self) -> None:
        self._tail = b""

    def add(self, printed: bytes) -> None:
        # Twice what is quoted, so that no secret is cut in two before it is hidden.
        self._tail = (self._tail + printed)[-2 * QUOTED_BYTES :]

    def add_line(self, line: bytes) -> None:
        """Adds the start of something that the process sent in place of a message."""
        self.add(line[:QUOTED_BYTES].rstrip() + b"\n")

    def clear(self) -> None:
        self._tail = b""

    def text(self, secrets: Iterable[str]) -> str:
        """Returns it as plain text, with the secrets hidden."""
        words = ansi.plain(self._tail.decode(errors="replace"))
        for secret in secrets:
            # A server would repeat the token of "Bearer TOKEN" by itself.
            key = secret.rpartition(" ")[2]
            if len(key) >= SHORTEST_SECRET:
                words = words.replace(key, "[hidden]")
        return words[-QUOTED_BYTES:].strip()
