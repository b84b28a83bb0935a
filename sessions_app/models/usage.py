from dataclasses import dataclass, replace

from sessions_app.models.payloads import Payload

TOTALS = ("input", "output", "cached", "cost", "requests", "unpriced")


@dataclass(frozen=True)
class Usage(Payload):
    input: int = 0
    output: int = 0
    cached: int = 0
    cost: float = 0
    """In US dollars, for the requests whose price is known."""
    requests: int = 0
    """Those that Oda made itself. Another agent does not say how many it made."""
    unpriced: int = 0
    """The requests among them whose price is unknown."""
    context: int = 0
    window: int = 0

    def __add__(self, more: "Usage") -> "Usage":
        return replace(self, **{name: getattr(self, name) + getattr(more, name) for name in TOTALS})

    def __sub__(self, earlier: "Usage") -> "Usage":
        return replace(self, **{name: getattr(self, name) - getattr(earlier, name) for name in TOTALS})

    @property
    def tokens(self) -> int:
        return self.input + self.output

    @property
    def context_percent(self) -> int:
        return min(100, round(100 * self.context / self.window)) if self.window else 0

    @property
    def cached_percent(self) -> int:
        return round(100 * self.cached / self.input) if self.input else 0
