"""The review tab, and its lists of files."""

import json
from itertools import groupby
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET

from review_app import patch
from review_app.ranges import FileDiff
from sessions_app.views.access import version_for
from sessions_app.views.responses import number_in
from sessions_app.views.review import comparisons
from sessions_app.views.review.spans import Span, recorded_turns, with_span
from sessions_app.views.review.tabs import tab


@require_GET
@tab
def review(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    """One turn's changes or, with `since`, those from that turn to the version's last."""
    version = version_for(request, chat_id, number)
    numbers = dict(recorded_turns(version).values_list("seq", "number"))
    since = number_in(request, "since")
    if seq not in numbers or (since and since not in numbers):
        raise Http404
    span = Span(version, since, max(numbers)) if since else Span(version, seq, seq)
    listed = span.files[: settings.ODA_CARD_FILES]
    chosen = next((file for file in span.files if file.key == request.GET.get("file")), next(iter(listed), None))
    context = {
        "chat": version.session,
        "version": version,
        "seq": seq,
        "span": span,
        "since": since,
        "numbers": numbers,
        "listed": listed if chosen is None or chosen in listed else [*listed, chosen],
        "added": sum(file.added or 0 for file in span.files),
        "removed": sum(file.removed or 0 for file in span.files),
    }
    shown = comparisons.file_context(request, span, chosen) if chosen else {}
    return render(request, "review/review.html", context | _tree(span.files) | shown)


@require_GET
@with_span
def tree(request: HttpRequest, span: Span) -> HttpResponse:
    wanted = request.GET.get("filter", "").strip().casefold()
    return render(request, "review/tree.html", _tree([file for file in span.files if wanted in file.name.casefold()]))


def _tree(files: list[FileDiff]) -> dict[str, Any]:
    listed = files[: settings.ODA_CARD_FILES]
    return {"tree": _branches(listed, 0), "left_out": len(files) - len(listed)}


def _branches(files: list[FileDiff], start: int) -> list[dict[str, Any]]:
    """The files' names agree up to `start`. A folder that holds only another folder shares a row with it."""
    nodes: list[dict[str, Any]] = []
    for folder, group in groupby(files, lambda file: file.name[start : file.name.find("/", start) + 1]):
        if not folder:
            nodes += [{"name": file.name[start:], "file": file} for file in group]
            continue
        inside = list(group)
        end = start + len(folder)
        while (further := inside[0].name.find("/", end) + 1) and inside[-1].name.startswith(inside[0].name[:further]):
            end = further
        nodes.append({"name": inside[0].name[start:end], "children": _branches(inside, end)})
    return nodes


@require_GET
def rest_of_card(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    turn = get_object_or_404(recorded_turns(version), seq=seq)
    files = turn.change_set.card_files()[number_in(request, "start") :] if turn.change_set else []
    context = {"chat": version.session, "version": version, "turn": turn, "files": files}
    return render(request, "review/card_rows.html", context)


@require_GET
@with_span
def download_patch(request: HttpRequest, span: Span) -> HttpResponse:
    if not span.turns:
        raise Http404
    built = patch.build(span.change_sets)
    gaps = [*span.problems, *(f"Left out {name}: {reason}" for name, reason in built.left_out)]
    # `git apply` skips what comes before the first file. Quoting keeps a name's line break from ending the remark.
    remarks = "".join(f"# {json.dumps(gap, ensure_ascii=False)}\n" for gap in gaps).encode(errors="backslashreplace")
    name = f"oda-{span.name.replace(' ', '-').replace('–', '-')}.patch"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Oda-Incomplete": "true" if gaps else ""}
    return HttpResponse(remarks + built.data, content_type="text/x-diff", headers=headers)
