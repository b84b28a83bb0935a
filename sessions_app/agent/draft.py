from dataclasses import dataclass


@dataclass(frozen=True)
class Draft:
    """A reply as far as it has come. Each one is whole in itself, so a page that misses some loses nothing."""

    text: str = ""
    reasoning: str = ""
    status: str = ""
    """What Oda is doing or waiting for, when there is no text yet."""
    retry_at: float = 0
