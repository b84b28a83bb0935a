"""Tags and filters that every template has without loading."""

import json
from functools import cache
from importlib.resources import files
from io import BytesIO
from zipfile import ZipFile

from django import template
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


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
def markdown(text: str) -> SafeString:
    from sessions_app.live.markdown import render

    return render(text)


@register.filter
def last_paragraph(reasoning: str) -> str:
    return reasoning.strip().rpartition("\n\n")[2][:300]


@register.filter
def compact_number(number: int) -> str:
    size, unit = (1e6, "M") if number >= 1e6 else (1e3, "k") if number >= 1e3 else (1, "")
    return f"{round(number / size, 1):g}{unit}"


@register.filter
def as_json(value: object) -> str:
    """For an attribute. `json_script` will not do, since htmx is told to drop script elements."""
    return json.dumps(value)
