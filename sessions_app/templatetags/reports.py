from django import template

from sessions_app.models import Entry
from sessions_app.pages.restore_reports import NAMES, ReportView

register = template.Library()


@register.simple_tag
def report_of(entry: Entry, names: int | None = None) -> ReportView | None:
    if entry.restore is None:
        return None
    return ReportView(entry, entry.restore, names or NAMES)
