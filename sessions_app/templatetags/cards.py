"""The lines of step cards. They are built as strings, which for long output is far quicker than a template loop."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from sessions_app.models import Step
from sessions_app.tools import ansi

KEPT_AT_EACH_END = 4
CHANGE_CLASSES = {"+": "card-added", "-": "card-removed", "⋯": "card-jump"}

register = template.Library()


@register.simple_tag
def output_lines(text: str) -> SafeString:
    return _folded(_line(line) for line in ansi.html_lines(text))


@register.simple_tag
def numbered_lines(lines: Sequence[str], first: int) -> SafeString:
    return _folded(_line(escape(line), gutter=str(number)) for number, line in enumerate(lines, first))


@register.simple_tag
def change_lines(lines: Sequence[Sequence[str]]) -> SafeString:
    return _folded(_line(escape(text), gutter=escape(sign), kind=CHANGE_CLASSES.get(sign, "")) for sign, text in lines)


@register.simple_tag
def match_lines(step: Step, files: Sequence[dict[str, Any]]) -> SafeString:
    preview, lines, headings = _preview_url(step), [], []
    for file in files:
        path, matches = file["path"], file["matches"]
        count = f'<span class="card-count">{len(matches)}</span>'
        heading = _line(f"{_file_link(preview, path, matches[0][0])} {count}", kind="card-file")
        lines += [heading, *(_line(escape(text), gutter=str(number)) for number, text in matches)]
        headings += [heading] * (len(matches) + 1)
    # Without its file's name, a match just below the fold would seem to belong to the file above it.
    cut = len(lines) - KEPT_AT_EACH_END
    if cut > KEPT_AT_EACH_END and headings[cut] not in (lines[cut], headings[KEPT_AT_EACH_END - 1]):
        lines[cut] = f'<div class="card-again">{headings[cut]}</div>{lines[cut]}'
    return _folded(lines)


@register.simple_tag
def path_lines(step: Step, paths: Sequence[str]) -> SafeString:
    preview = _preview_url(step)
    return _folded(_line(_file_link(preview, path, 1)) for path in paths)


@register.filter
def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _preview_url(step: Step) -> str:
    return reverse("file_preview", args=[step.turn.session_id])


def _file_link(preview: str, path: str, line: int) -> str:
    address = f"{preview}?{urlencode({'path': path, 'line': line})}"
    return f'<a data-tab href="{escape(address)}">{escape(path)}</a>'


def _line(html: str, *, gutter: str = "", kind: str = "") -> str:
    margin = gutter and f'<span class="card-gutter">{gutter}</span>'
    return f'<div class="card-line{kind and " "}{kind}">{margin}<span>{html}</span></div>'


def _folded(html_lines: Iterable[str]) -> SafeString:
    lines = list(html_lines)
    if hidden := lines[KEPT_AT_EACH_END:-KEPT_AT_EACH_END]:
        control = (
            f'<summary><span class="card-expand">Expand {len(hidden)} more line{"s" * (len(hidden) > 1)}</span>'
            '<span class="card-collapse">Collapse</span></summary>'
        )
        lines[KEPT_AT_EACH_END:-KEPT_AT_EACH_END] = [f'<details class="card-fold">{control}', *hidden, "</details>"]
    return mark_safe(f'<div class="card-lines">{"".join(lines)}</div>' if lines else "")
