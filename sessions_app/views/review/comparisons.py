"""One file's comparison: its first rows at once, and later the rest, or the lines behind a bar."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from review_app.diffs import render as rows
from review_app.diffs.ranges import RETIRED, FileDiff
from review_app.errors import Refusal
from sessions_app.pages import redaction
from sessions_app.views.access import open_to_reviewers
from sessions_app.views.responses import number_in
from sessions_app.views.review import previews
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
    return first_rows(diff, span.url("comparison", diff.key), options) | {
        "viewer": span.viewer,
        "chat": span.version.session,
        "address": span.url("comparison", diff.key),
        "path_query": previews.query_for(diff.path),
        "has_desktop": previews.has_desktop(request),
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
    layout = _layout(request.GET.dict())
    if part == "context":
        place = {name: number_in(request, name) for name in ("old_start", "new_start", "count")}
        html = rows.context_rows(diff, split=layout["split"], colour=True, **place)
    elif part == "line":
        html = rows.whole_line(diff, side=request.GET.get("side", "new"), number=number_in(request, "line"))
    else:
        html = rows.rows(diff, colour=True, **layout).html
    # The fingerprint in the address stands for both sides' bytes.
    return HttpResponse(html, headers={"Cache-Control": "private, max-age=3600"})


def _layout(options: dict[str, Any]) -> dict[str, Any]:
    return {"split": options.get("view") == "split", "ignore_whitespace": options.get("whitespace") == "ignore"}


def first_rows(diff: FileDiff, address: str, options: dict[str, str]) -> dict[str, Any]:
    layout, colour = _layout(options), diff.before.size + diff.after.size <= COLOURED_AT_ONCE_BYTES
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
        "is_whole": colour and first.next_start is None,
        "digits": len(str(max(map(len, diff.lines)))) if first.total else 0,
        "source": f"{address}?{urlencode(options | {'fingerprint': diff.fingerprint})}",
    }
