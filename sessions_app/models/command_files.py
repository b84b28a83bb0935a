"""What a command's row says of the files that it changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from sessions_app.models.payloads import Payload


class NamedChange(TypedDict):
    name: str
    status: str
    is_safety_copy: bool


@dataclass(frozen=True)
class CommandFiles(Payload):
    total: int = 0
    listed: Sequence[NamedChange] = ()
    """The first of them, starting with those that are on no card."""
    unknown: bool = False
    """Oda could not look at the folder after the command."""

    @property
    def unlisted(self) -> int:
        return self.total - len(self.listed)
