"""The card of a command or of a job's output, and the text that the model gets for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sessions_app.tools import ansi
from sessions_app.tools.base import PrintedCard, Result
from sessions_app.tools.truncation import Capture


@dataclass(frozen=True)
class CommandCard(PrintedCard):
    exit_code: int | None = None
    ending: str = ""
    denial: str = ""
    denied_path: str = ""
    truncated: bool = False
    seconds: float | None = None
    """How long it ran, which leaves out any wait for approval before it began."""


def ending_of(exit_code: int | None, time_limit: str = "") -> str:
    """Says how a command ended. One without an exit code ran out of time."""
    if exit_code is None:
        return f"timed out after {time_limit}"
    return f"exit code: {exit_code}"


def result_text(output: str, ending: str, causes: Sequence[str] = ()) -> str:
    """Returns the plain output, then what the sandbox denied, and last the ending, if there is one."""
    text = ansi.plain(output)
    closing_lines = list(causes)
    if ending:
        closing_lines.append(f"[{ending}]")
    if not closing_lines:
        return text or "(no output)"
    if not text:
        return "\n".join(closing_lines)
    return "\n".join([text.removesuffix("\n"), *closing_lines])


def result_of(
    exit_code: int | None, output: str, seconds: float | None = None, capture: Capture | None = None
) -> Result:
    """Returns the result of a command that had no time limit of Oda's. Its exit code may be unknown."""
    stored = capture.stored if capture else None
    ending = "" if exit_code is None else ending_of(exit_code)
    card = CommandCard(output, exit_code, ending.capitalize(), truncated=stored is not None, seconds=seconds)
    return Result(result_text(output, ending if exit_code else ""), card, stored=stored)
