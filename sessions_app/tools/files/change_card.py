"""The card of an edit or a write."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from review_app.compare import step_change
from sessions_app.tools.base import Card

UNCHANGED = " "
JUMP = "⋯"


@dataclass(frozen=True)
class ChangeCard(Card):
    added: int
    removed: int
    lines: list[list[str]] = field(default_factory=list)
    """Each is a sign and a text."""
    line: int = 1
    """Where the first change sits in the new file."""
    truncated: bool = False
    path: str = ""

    @classmethod
    def between(cls, before: bytes | None, after: bytes, path: str = "") -> Self:
        change = step_change(before, after)
        lines = _with_one_line_of_context(change["lines"])
        return cls(change["added"], change["removed"], lines, change["first_line"], change["truncated"], path)

    @property
    def text_to_copy(self) -> str:
        return "\n".join(sign + text for sign, text in self.lines if sign != JUMP)


@dataclass(frozen=True)
class WriteCard(ChangeCard):
    """Its lines are the call's content, so they are not stored a second time."""

    def stored(self) -> dict[str, Any]:
        return ChangeCard.stored(replace(self, lines=[]))

    def completed(self, arguments: dict[str, Any]) -> Self:
        content = arguments["content"].encode(errors="replace")
        return replace(self, lines=ChangeCard.between(None, content).lines)


def _with_one_line_of_context(lines: list[list[str]]) -> list[list[str]]:
    """A folded card shows four lines at each end, which must not all go to context."""
    changed = [index for index, (sign, _) in enumerate(lines) if sign != UNCHANGED]
    if not changed:
        return lines
    first = max(changed[0] - 1, 0)
    last = changed[-1] + 1
    return lines[first : last + 1]
