"""The lines of step cards. They are built as strings, which for long output is far quicker than a template loop."""

from collections.abc import Iterable, Sequence
from html import escape
from urllib.parse import urlencode

from django import template
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from review_app import visible
from sessions_app.pages.viewer import Viewer
from sessions_app.tools import ansi
from sessions_app.tools.search.grep import FileMatches

SHOWN_AT_EACH_END = 4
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
def match_lines(viewer: Viewer, files: Sequence[FileMatches]) -> SafeString:
    preview = _preview_url(viewer)
    lines = []
    headings = []
    for file in files:
        heading = _line(_file_heading(preview, file), kind="card-file")
        lines += [heading, *(_line(escape(text), gutter=str(number)) for number, text in file.matches)]
        headings += [heading] * (len(file.matches) + 1)
    # Without its file's name, a match just below the fold would seem to belong to the file above it.
    cut = len(lines) - SHOWN_AT_EACH_END
    if cut > SHOWN_AT_EACH_END and headings[cut] not in (lines[cut], headings[SHOWN_AT_EACH_END - 1]):
        lines[cut] = f'<div class="card-again">{headings[cut]}</div>{lines[cut]}'
    return _folded(lines)


@register.simple_tag
def path_lines(viewer: Viewer, paths: Sequence[str]) -> SafeString:
    preview = _preview_url(viewer)
    return _folded(_line(_file_link(preview, path, 1)) for path in paths)


@register.filter
def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _preview_url(viewer: Viewer) -> str:
    """Empty for a reviewer, who cannot open the owner's files."""
    if not viewer.is_owner:
        return ""
    return reverse("file_preview", args=[viewer.chat.pk])


def _file_heading(preview: str, file: FileMatches) -> str:
    first_line = file.matches[0][0] if file.matches else 1
    link = _file_link(preview, file.path, first_line)
    if count := file.count or len(file.matches):
        return f'{link} <span class="card-count">{count}</span>'
    return link


def _file_link(preview: str, path: str, line: int) -> str:
    if not preview:
        return escape(visible.line(path))
    address = f"{preview}?{urlencode({'path': path, 'line': line})}"
    return f'<a data-tab href="{escape(address)}">{escape(visible.line(path))}</a>'


def _line(html: str, *, gutter: str = "", kind: str = "") -> str:
    classes = f"card-line {kind}".rstrip()
    margin = f'<span class="card-gutter">{gutter}</span>' if gutter else ""
    return f'<div class="{classes}">{margin}<span>{visible.in_html(html)}</span></div>'


def _folded(html_lines: Iterable[str]) -> SafeString:
    lines = list(html_lines)
    if hidden := lines[SHOWN_AT_EACH_END:-SHOWN_AT_EACH_END]:
        control = (
            f'<summary><span class="card-expand">Expand {len(hidden)} more line{pluralize(hidden)}</span>'
            '<span class="card-collapse">Collapse</span></summary>'
        )
        lines[SHOWN_AT_EACH_END:-SHOWN_AT_EACH_END] = [f'<details class="card-fold">{control}', *hidden, "</details>"]
    return mark_safe(f'<div class="card-lines">{"".join(lines)}</div>' if lines else "")
