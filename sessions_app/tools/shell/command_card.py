"""The card of a command, or of a job's output."""

from dataclasses import dataclass

from sessions_app.tools.base import PrintedCard


@dataclass(frozen=True)
class CommandCard(PrintedCard):
    exit_code: int | None = None
    ending: str = ""
    denial: str = ""
    denied_path: str = ""
    truncated: bool = False
    seconds: float | None = None
    """How long it ran, which leaves out any wait for approval before it began."""
