"""The parts of a changed file's row. Lists hold hundreds of rows, and a filter is far quicker than an include."""

import stat
from html import escape

from django import template
from django.utils.safestring import SafeString

from review_app import visible
from review_app.diffs.ranges import FileDiff
from review_app.models import ChangedFile, Kind, Status
from review_app.state import DISSOLVED
from sessions_app.templatetags.oda import line_counts

UNCOUNTED: dict[str, str] = {Kind.BINARY: "binary", Kind.TOO_LARGE: "too large", Kind.REPOSITORY: "nested repository"}

register = template.Library()


@register.filter
def own_name(path: str) -> str:
    return visible.line(path).rpartition("/")[2]


@register.filter
def with_dim_folder(path: str) -> SafeString:
    folder, slash, name = visible.line(path).rpartition("/")
    parts = f'<span class="muted">{escape(folder + slash)}</span><span>{escape(name)}</span>'
    return SafeString(f'<span class="file-path">{parts}</span>')


@register.filter
def size_in_words(file: ChangedFile | FileDiff) -> str:
    return _instead_of_counts(file) or f"+{file.added} -{file.removed}"


@register.filter
def status_and_size(file: ChangedFile | FileDiff) -> SafeString:
    status = "" if file.status == Status.MODIFIED else f'<span class="file-status {file.status}">{file.status}</span>'
    if isinstance(file, FileDiff) and file.renamed_from:
        status = '<span class="file-status">renamed</span>'
    if words := _instead_of_counts(file):
        return SafeString(f'{status}<span class="file-size muted">{words}</span>')
    counts = line_counts(file.added or 0, file.removed or 0)
    return SafeString(f'{status}<span class="file-size counts">{counts}</span>')


def _instead_of_counts(file: ChangedFile | FileDiff) -> str:
    if file.after == DISSOLVED:
        return "no longer a repository"
    if file.before.is_file and file.before.same_bytes(file.after) and not file.before.same(file.after):
        return "made executable" if file.after.mode & stat.S_IXUSR else "no longer executable"
    if file.added is None:
        return UNCOUNTED.get(file.kind, "not recorded")
    return ""
