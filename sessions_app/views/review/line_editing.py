"""Editing lines in a review or a preview, and the boxes in which a review shows such edits."""

from pathlib import Path
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_http_methods

from review_app.compare import compare, split_lines
from review_app.diffs.following import Stretch, follow
from review_app.diffs.ranges import FileDiff
from review_app.errors import FileRefusal
from review_app.models import Restore, RestoredFile
from review_app.storage import store
from sessions_app.actions.files import line_edits
from sessions_app.models import Version
from sessions_app.pages import private_files
from sessions_app.views.access import version_for
from sessions_app.views.responses import done, number_in, typed
from sessions_app.views.review.previews import query_for, requested_file
from sessions_app.views.review.spans import AnySpan, Span, with_any_span


@require_http_methods(["GET", "POST"])
def in_file(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    """Gives the form for some lines of a file as it is on disk, or saves it."""
    version = version_for(request, chat_id, number)
    _, path = requested_file(request, chat_id)
    if request.method == "GET":
        return _form(request, version, path)
    is_private = bool(private_files.among(version.session, [str(path)]))
    digest = request.POST.get("digest", "")
    line_edits.save(version, path, _stretch(request), typed(request, "text"), digest=digest, is_private=is_private)
    return done()


@require_GET
@with_any_span
def in_review(request: HttpRequest, span: AnySpan, key: str) -> HttpResponse:
    """Gives the form for what now stands where the review's new side has some lines."""
    diff = span.file(key)
    if diff.sides is None:
        raise FileRefusal("edit", diff.name, "the review no longer has its lines; open the whole file instead")
    return _form(request, span.version, diff.path, shown=diff.sides[1])


def _stretch(request: HttpRequest) -> Stretch:
    first, last = sorted((number_in(request, "first_line"), number_in(request, "last_line")))
    return Stretch(first - 1, last)


def _form(request: HttpRequest, version: Version, path: Path, shown: bytes | None = None) -> HttpResponse:
    excerpt = line_edits.excerpt(version.session, path, _stretch(request), shown)
    context = {"excerpt": excerpt, "version": version, "path_query": query_for(path)}
    return render(request, "review/line_editor.html", context)


def edits_on(span: Span, diff: FileDiff) -> list[dict[str, Any]]:
    """Returns the person's edits since these turns, in the form in which a review places threads among its rows."""
    notes = span.version.path_entries().filter(restore__kind=Restore.Kind.EDIT, seq__gt=span.last)
    seq_of = dict(notes.values_list("restore", "seq"))
    drawn = []
    for file in RestoredFile.objects.filter(restore__in=seq_of, written=True, undone=False).order_by("pk"):
        contents = store.fetch_many(diff.owner_id, [file.seen, file.target]) if file.path == diff.path else {}
        if file.seen.digest not in contents or file.target.digest not in contents:
            continue
        new = contents[file.target.digest]
        hunks = compare(contents[file.seen.digest], new).hunks
        place = follow(diff.owner_id, file.seen, Stretch(hunks[0].old_start, hunks[-1].old_end), diff.after)
        text = b"".join(split_lines(new)[hunks[0].new_start : hunks[-1].new_end]).decode().replace("\r\n", "\n")
        context = {"file": file, "text": text, "version": span.version, "seq": seq_of[file.restore_id]}
        html = render_to_string("review/own_edit.html", context)
        drawn.append({"id": f"edit-{file.pk}", "side": "new", "last_line": place and place.stretch.end, "html": html})
    return drawn
