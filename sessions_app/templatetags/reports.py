from django import template

from sessions_app.live.reports import NAMES, ReportView
from sessions_app.models import Entry

register = template.Library()


@register.simple_tag
def report_of(entry: Entry, names: int | None = None) -> ReportView | None:
    if entry.restore is None:
        return None
    return ReportView(entry, entry.restore, names or NAMES)
