"""Caps on what one turn may ask of its model. Its helper chats draw on the same budget."""

from collections.abc import Callable
from dataclasses import dataclass, field

from review_app.errors import Refusal
from sessions_app.agents.choices import Choice
from sessions_app.models.usage import Usage

GO_ON = "Its work so far is kept. To go on, run oda run with --continue."


@dataclass
class Budget:
    max_requests: int | None = None
    max_cost: float | None = None
    spent: Usage = field(default_factory=Usage)
    sent: int = 0
    """Counted as each request begins, so that helpers which ask at the same time cannot pass the cap together."""

    def check_model(self, choice: Choice) -> None:
        if choice.is_agent and (self.max_requests or self.max_cost):
            raise Refusal(
                f"{choice.label} makes its own requests, so Oda cannot cap them. "
                "Leave out --max-requests and --max-cost, or pick a model."
            )

    def take_request(self, model: str, is_priced: Callable[[], bool]) -> None:
        """Counts a request that is about to be sent, or refuses it."""
        if self.max_requests and self.sent >= self.max_requests:
            raise Refusal(f"The turn reached its cap on requests (--max-requests {self.max_requests}). {GO_ON}")
        if self.max_cost and (self.spent.unpriced or not is_priced()):
            raise Refusal(f"Oda knows no price for {model}, so it cannot keep to --max-cost. Use --max-requests.")
        if self.max_cost and self.spent.cost >= self.max_cost:
            spent = f"--max-cost {self.max_cost:g}, with ${self.spent.cost:.4f} spent"
            raise Refusal(f"The turn reached its cap on cost ({spent}). {GO_ON}")
        self.sent += 1
