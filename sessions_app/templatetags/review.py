"""A path in two parts, so that its folder can be dimmed."""

from django import template

register = template.Library()


@register.filter
def folder(path: str) -> str:
    return path[: path.rfind("/") + 1]


@register.filter
def own_name(path: str) -> str:
    return path.rpartition("/")[2]
