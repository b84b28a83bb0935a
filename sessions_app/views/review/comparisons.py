"""One file's comparison: its first rows at once, and later the rest, or the lines behind a bar."""

from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from review_app.diffs import generated
from review_app.diffs import render as rows
from review_app.diffs.ranges import RETIRED, FileDiff
from review_app.errors import Refusal
from review_app.models import Status
from sessions_app.pages import redaction
from sessions_app.pages.picture_types import PICTURES
from sessions_app.views.access import open_to_reviewers
from sessions_app.views.responses import number_in
from sessions_app.views.review import contents, previews
from sessions_app.views.review.spans import AnySpan, with_any_span

# Colouring this much takes too little time to be worth a second request.
COLOURED_AT_ONCE_BYTES = 12_000


@open_to_reviewers
@require_GET
@with_any_span
def comparison(request: HttpRequest, span: AnySpan, key: str) -> HttpResponse:
    return respond(request, span.file(key), {})


@open_to_reviewers
@require_GET
@with_any_span
def review_file(request: HttpRequest, span: AnySpan, key: str) -> HttpResponse:
    return render(request, "review/file.html", file_context(request, span, span.file(key)))


def file_context(request: HttpRequest, span: AnySpan, diff: FileDiff) -> dict[str, Any]:
    options = {"view": request.GET.get("view", "split"), "whitespace": request.GET.get("whitespace", "")}
    is_asked_for = "unfold" in request.GET or diff.has_key(request.GET.get("file"))
    if not is_asked_for and (reason := generated.reason_to_fold(diff)):
        shown = {"diff": diff, "folded": reason}
    else:
        shown = first_rows(diff, span.url("comparison", diff.key), options)
    return shown | {
        "viewer": span.viewer,
        "chat": span.version.session,
        "address": span.url("comparison", diff.key),
        "path_query": previews.query_for(diff.path),
        "has_desktop": previews.has_desktop(request),
        "has_editor": span.viewer.is_owner and previews.is_on_this_computer(request),
    }


def require_unchanged(diff: FileDiff, fingerprint: str | None) -> None:
    """Line and hunk numbers mean something only in the comparison that the page drew."""
    if diff.retired:
        raise Refusal(RETIRED)
    if fingerprint != diff.fingerprint:
        raise Refusal("This comparison has changed since it was opened. Open it again.")


def respond(request: HttpRequest, diff: FileDiff, options: dict[str, str]) -> HttpResponse:
    part = request.GET.get("part")
    if part is None:
        return render(request, "review/comparison.html", first_rows(diff, request.path, options))
    require_unchanged(diff, request.GET.get("fingerprint"))
    if part == "picture":
        return _picture(diff, request.GET.get("side", ""))
    layout = _layout(diff, request.GET.dict())
    if part == "context":
        place = {name: number_in(request, name) for name in ("old_start", "new_start", "count")}
        html = rows.context_rows(diff, split=layout["split"], colour=True, **place)
    elif part == "line":
        html = rows.whole_line(diff, side=request.GET.get("side", "new"), number=number_in(request, "line"))
    else:
        html = rows.rows(diff, colour=True, **layout).html
    # The fingerprint in the address stands for both sides' bytes.
    return HttpResponse(html, headers={"Cache-Control": "private, max-age=3600"})


def _pictures(diff: FileDiff) -> dict[str, bytes]:
    """Return the sides that can be shown as pictures, under "before" and "after"."""
    if diff.path.suffix.lower() not in PICTURES or diff.sides is None:
        return {}
    sides = zip(("before", "after"), (diff.before, diff.after), diff.sides, strict=True)
    return {name: content for name, state, content in sides if state.is_file and content}


def _picture(diff: FileDiff, side: str) -> HttpResponse:
    content = _pictures(diff).get(side)
    if content is None:
        raise Http404
    return HttpResponse(
        content, PICTURES[diff.path.suffix.lower()], headers={"Content-Security-Policy": contents.INERT}
    )


def _layout(diff: FileDiff, options: dict[str, Any]) -> dict[str, Any]:
    # A created or deleted file has only one side, which takes the full width.
    split = options.get("view") == "split" and diff.status == Status.MODIFIED
    return {"split": split, "ignore_whitespace": options.get("whitespace") == "ignore"}


def first_rows(diff: FileDiff, address: str, options: dict[str, str]) -> dict[str, Any]:
    layout = _layout(diff, options)
    colour = diff.before.size + diff.after.size <= COLOURED_AT_ONCE_BYTES
    first = rows.rows(diff, count=rows.FIRST_ROWS, colour=colour, **layout)
    if isinstance(diff, redaction.RedactedDiff):
        notices = [redaction.PRIVATE_FILE]
    else:
        notices = rows.notices(diff, ignore_whitespace=layout["ignore_whitespace"])
    return {
        "diff": diff,
        "rows": first,
        "split": layout["split"],
        "notices": notices,
        "pictures": {side: len(content) for side, content in _pictures(diff).items()},
        "is_whole": colour and first.next_start is None,
        "digits": len(str(max(map(len, diff.lines)))) if first.total else 0,
        "source": f"{address}?{urlencode(options | {'fingerprint': diff.fingerprint})}",
    }
