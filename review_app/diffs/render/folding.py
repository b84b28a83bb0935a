"""A line too long to read, as in a minified file, shows only an excerpt until it is asked for."""

from bisect import bisect_left

from review_app.diffs.render.colour import LONGEST_LINE

EXCERPT = 500
BEFORE_THE_CHANGE = 20


def is_folded(text: str) -> bool:
    return len(text) > LONGEST_LINE


def excerpt_start(old: str, new: str) -> int:
    """Just before the first difference between a line and the one that replaced it."""
    if not is_folded(old) or not is_folded(new):
        return 0
    ends = range(1, min(len(old), len(new)) + 1)
    in_common = bisect_left(ends, True, key=lambda end: old[:end] != new[:end])
    return max(in_common - BEFORE_THE_CHANGE, 0)


def shown_part(text: str, start: int) -> str:
    if not is_folded(text):
        return text
    return text[start : start + EXCERPT]


def with_button(excerpt_html: str, start: int, length: int, side: str, number: int) -> str:
    """The button comes first, where it is in view without scrolling."""
    label = f"Show all {length:,} characters"
    button = f'<button type="button" class="unfold" data-side="{side}" data-line="{number}">{label}</button>'
    opening = "…" if start else ""
    closing = "…" if start + EXCERPT < length else ""
    return f"{button}{opening}{excerpt_html}{closing}"
