"""The parts of a changed file's row. Lists hold hundreds of rows, and a filter is far quicker than an include."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from review_app.models import ChangedFile, Kind, Status
from review_app.ranges import FileDiff

UNCOUNTED: dict[str, str] = {Kind.BINARY: "binary", Kind.TOO_LARGE: "too large", Kind.REPOSITORY: "nested repository"}

register = template.Library()


@register.filter
def own_name(path: str) -> str:
    return path.rpartition("/")[2]


@register.filter
def with_dim_folder(path: str) -> SafeString:
    folder, slash, name = path.rpartition("/")
    return format_html(
        '<span class="file-path"><span class="muted">{}</span><span>{}</span></span>', folder + slash, name
    )


@register.filter
def size_in_words(file: ChangedFile | FileDiff) -> str:
    return UNCOUNTED.get(file.kind, "not recorded") if file.added is None else f"+{file.added} -{file.removed}"


@register.filter
def status_and_size(file: ChangedFile | FileDiff) -> SafeString:
    status = "" if file.status == Status.MODIFIED else f'<span class="file-status {file.status}">{file.status}</span>'
    if file.added is None:
        return SafeString(f'{status}<span class="file-size muted">{size_in_words(file)}</span>')
    counts = f'<span class="added">+{file.added}</span> <span class="removed">-{file.removed}</span>'
    return SafeString(f'{status}<span class="file-size counts">{counts}</span>')
