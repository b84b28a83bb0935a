"""Tags and filters that every template has without loading."""

import json
from functools import cache
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from django import template
from django.template.defaultfilters import stringfilter
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from review_app import visible
from review_app.repository.layout import is_root, roots_above
from sessions_app.agents import choices, programs
from sessions_app.agents.choices import Choice
from sessions_app.models import Entry, Session
from sessions_app.models.other_agents import AgentMenu
from sessions_app.pages import file_links, heading_links, sidebar
from sessions_app.pages.restore_reports import NAMES, ReportView
from sessions_app.pages.viewer import Viewer
from sessions_app.tools import ansi

register = template.Library()
register.filter("age", sidebar.age)
# For names and commands, in which a character such as U+202E could make one thing read as another.
register.filter("visible_name", stringfilter(visible.line))
register.filter("visible_text", stringfilter(visible.text))
register.filter("without_escapes", stringfilter(ansi.plain))


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> SafeString:
    shapes = _icons().read(f"{name}.svg").decode().partition(">")[2].strip()
    return mark_safe(
        f'<svg class="icon" width="{size}" height="{size}" viewBox="0 0 24 24" aria-hidden="true">{shapes}'
    )


@cache
def _icons() -> ZipFile:
    """Lucide's own tag opens this archive again for each icon, which adds a third of a second to the first page."""
    return ZipFile(BytesIO(files("lucide").joinpath("lucide.zip").read_bytes()))


@register.filter
def markdown(text: str, heading: str = "") -> SafeString:
    from sessions_app.pages.markdown import render

    return mark_safe(heading_links.linked(render(text), heading))


@register.simple_tag
def markdown_with_links(text: str, viewer: Viewer, beside: str = "", heading: str = "") -> SafeString:
    """Renders Markdown with the pictures that it names, and links to the files.

    In a preview, `beside` names the file that holds the text, and `heading` the one to scroll to.
    """
    if not viewer.is_owner:
        return markdown(text)
    return mark_safe(file_links.linked(markdown(text, heading), viewer.chat, beside))


@register.simple_tag
def line_counts(added: int, removed: int) -> SafeString:
    """A count of zero is grey."""
    return format_html(
        '<span class="{}">+{}</span> <span class="{}">-{}</span>',
        "added" if added else "muted",
        added,
        "removed" if removed else "muted",
        removed,
    )


@register.filter
def last_paragraph(reasoning: str) -> str:
    return reasoning.strip().rpartition("\n\n")[2][:300]


@register.filter
def compact_number(number: int) -> str:
    for size, unit in ((1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{round(number / size, 1):g}{unit}"
    return str(number)


@register.filter
def as_json(value: object) -> str:
    """For an attribute. `json_script` will not do, since htmx is told to drop script elements."""
    return json.dumps(value)


@register.simple_tag
def agent_menu(chat: Session, agent: Choice) -> AgentMenu:
    return AgentMenu.of(chat, agent.model.name)


@register.simple_tag
def agents_to_offer() -> list[programs.Program]:
    """Returns the agents that are installed on this machine, and not added to Oda yet."""
    added = [choice.name for choice in choices.available() if choice.is_agent]
    return [each for each in programs.KNOWN if each.name not in added and (each.is_installed or each.lacks_adapter)]


@register.simple_tag
def report_of(entry: Entry, names: int | None = None) -> ReportView | None:
    if entry.restore is None:
        return None
    return ReportView(entry, entry.restore, names or NAMES)


@register.filter
def is_in_git(chat: Session) -> bool:
    """Decides whether a worktree is offered."""
    if chat.workspace is None:
        return False
    return any(map(is_root, roots_above(Path(chat.workspace.path).resolve())))
