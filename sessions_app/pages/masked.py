"""Masks secrets in what someone other than a chat's owner is shown: a reviewer, or staff in the admin site."""

import re
from collections.abc import Callable
from functools import cached_property

from review_app import masking
from review_app.diffs.ranges import FileDiff

Mask = Callable[[str], str]
CODE_BLOCK = re.compile(r"(<pre[^<>]*><code[^<>]*>)(.*?)(?=</code>|\Z)", re.DOTALL)
COLOUR = re.compile(r"</?span[^<>]*>")


def in_html(html: str, mask: Mask) -> str:
    """A block of code that holds a secret loses its colours, since they may cut the secret into pieces."""

    def in_block(block: re.Match[str]) -> str:
        plain = COLOUR.sub("", block[2])
        return block[0] if mask(plain) == plain else block[1] + plain

    return mask(CODE_BLOCK.sub(in_block, html))


def in_bytes(content: bytes, mask: Mask) -> bytes:
    return mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


class MaskedDiff(FileDiff):
    """A comparison whose sides are masked before they are cut into words. Its lines keep their numbers."""

    def __init__(self, diff: FileDiff, mask: Mask) -> None:
        cached = {name for name, member in vars(FileDiff).items() if isinstance(member, cached_property)}
        vars(self).update({name: value for name, value in vars(diff).items() if name not in cached})
        self._original = diff
        self._mask = mask

    @cached_property
    def sides(self) -> tuple[bytes, bytes] | None:
        sides = self._original.sides
        if sides is None:
            return None
        own = masking.Masks()
        if any(masking.SETTINGS_FILE.fullmatch(path.name) for path in (self.path, self.renamed_from or self.path)):
            # Its values may since have changed, and so be known nowhere else.
            own.add(secret for side in sides for secret in masking.secrets_in(side.decode(errors="replace")))
        old, new = (in_bytes(side, lambda text: self._mask(own.apply(text))) for side in sides)
        return old, new
