import time

from channels.layers import InMemoryChannelLayer


class InMemoryLayer(InMemoryChannelLayer):
    """The stock layer looks through every channel for expired messages at each message, so at each streamed word."""

    _cleaned = 0.0

    def _clean_expired(self) -> None:
        if time.monotonic() - self._cleaned > 1:
            self._cleaned = time.monotonic()
            super()._clean_expired()  # type: ignore[misc]
