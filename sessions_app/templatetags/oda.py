"""Tags and filters that every template has without loading."""

import json
from functools import cache

from django import template
from django.utils.safestring import SafeString, mark_safe
from lucide.templatetags.lucide import lucide

register = template.Library()


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> SafeString:
    return mark_safe(lucide(name, size=size, **{"class": "icon", "aria-hidden": "true"}))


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
