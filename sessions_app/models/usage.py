from dataclasses import dataclass, replace

from sessions_app.models.payloads import Payload


@dataclass(frozen=True)
class Usage(Payload):
    input: int = 0
    output: int = 0
    cached: int = 0
    cost: float = 0
    """In US dollars, for the requests whose price is known."""
    context: int = 0
    window: int = 0

    def __add__(self, more: "Usage") -> "Usage":
        return replace(
            self,
            input=self.input + more.input,
            output=self.output + more.output,
            cached=self.cached + more.cached,
            cost=self.cost + more.cost,
        )

    @property
    def tokens(self) -> int:
        return self.input + self.output

    @property
    def context_percent(self) -> int:
        return min(100, round(100 * self.context / self.window)) if self.window else 0

    @property
    def cached_percent(self) -> int:
        return round(100 * self.cached / self.input) if self.input else 0
