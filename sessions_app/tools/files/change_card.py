"""The card of an edit or a write."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, BinaryIO, Self

from review_app.compare import step_change
from sessions_app.tools.base import Card

UNCHANGED = " "
JUMP = "⋯"
# How much of a file is compared with what overwrites it. Aligning mixed line endings takes quadratic time.
COMPARED_BYTES = 4 * 1024 * 1024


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

    @classmethod
    def replacing(cls, file: BinaryIO, after: bytes) -> Self:
        """Compares an open file with what replaces it. Past its first 4 MiB, its lines only count as removed."""
        file.seek(0)
        head = last = file.read(COMPARED_BYTES)
        rest = 0
        for last in iter(partial(file.read, COMPARED_BYTES), b""):
            rest += last.count(b"\n")
        rest += head.endswith(b"\n") - last.endswith(b"\n")  # A line without its ending counts once.
        card = cls.between(head, after)
        return replace(card, removed=card.removed + rest, truncated=card.truncated or file.tell() > len(head))

    @property
    def text_to_copy(self) -> str:
        return "\n".join(sign + text for sign, text in self.lines if sign != JUMP)


@dataclass(frozen=True)
class WriteCard(ChangeCard):
    """Its lines are the call's content, so they are not stored a second time."""

    replaced: int = 0
    """How many lines the file had before."""
    comparison: ChangeCard | None = None
    """With those lines. The card's own show nothing as removed."""

    def over(self, file: BinaryIO, after: bytes) -> Self:
        """Returns the card of an overwrite of this open file."""
        real = ChangeCard.replacing(file, after)
        replaced = self.added - real.added + real.removed
        counted = replace(self, added=real.added, removed=real.removed, line=real.line, replaced=replaced)
        return replace(counted, comparison=real if replaced else None)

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
