"""For names and commands, in which a character such as U+202E could make one thing read as another."""

from django import template
from django.template.defaultfilters import stringfilter

from review_app import visible

register = template.Library()
register.filter("visible_name", stringfilter(visible.line))
register.filter("visible_text", stringfilter(visible.text))
