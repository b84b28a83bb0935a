"""Tags and filters that every template has without loading."""

from functools import cache

from django import template
from django.utils.safestring import SafeString, mark_safe
from lucide.templatetags.lucide import lucide

register = template.Library()


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> SafeString:
    return mark_safe(lucide(name, size=size, **{"class": "icon", "aria-hidden": "true"}))
