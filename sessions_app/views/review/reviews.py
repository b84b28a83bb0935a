"""The review tab, and its lists of files."""

import json
from collections import defaultdict
from itertools import accumulate, groupby
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET

from review_app import visible
from review_app.diffs import generated, moved_blocks, patch
from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from sessions_app.actions.files import reverts
from sessions_app.models import Turn
from sessions_app.views.access import open_to_reviewers, version_for, viewer_of
from sessions_app.views.responses import number_in
from sessions_app.views.review import comparisons, judging
from sessions_app.views.review.git_spans import LABELS, GitSpan
from sessions_app.views.review.spans import AnySpan, Span, recorded_turns, with_any_span, with_span
from sessions_app.views.review.tabs import tab

MOVES_AMONG_BYTES = 8 * 1024 * 1024


@open_to_reviewers
@require_GET
@tab
def review(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    """One turn's changes or, with `since`, those from that turn to the version's last."""
    version = version_for(request, chat_id, number)
    numbers = dict(recorded_turns(version).values_list("seq", "number"))
    since = number_in(request, "since")
    if seq not in numbers or (since and since not in numbers):
        raise Http404
    first, last = (since, max(numbers)) if since else (seq, seq)
    if since and first == last and version.session.version_count > 1:
        first -= 1  # It is then a range of one turn, whose address differs from that of the turn's own review.
    span = Span(viewer_of(request, version.session), version, first, last)
    context = _choices(span, numbers) | _files(request, span)
    context |= {"span": span, "seq": seq, "since": since, "last_turn": span.last}
    return render(request, "review/review.html", context)


@require_GET
@tab
@with_any_span
def git_review(request: HttpRequest, span: GitSpan) -> HttpResponse:
    """A refusal stands in the tab, so that another range can still be chosen there."""
    version = span.version
    ended = version.path_turns().exclude(state=Turn.State.RUNNING)
    context = _choices(span, dict(recorded_turns(version).values_list("seq", "number")))
    context |= {"span": span, "extent": span.extent, "last_turn": max(ended.values_list("seq", flat=True), default=0)}
    try:
        context |= _files(request, span) | {"base": span.reading.base}
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, "review/review.html", context)


def _choices(span: AnySpan, numbers: dict[int, int]) -> dict[str, Any]:
    return {
        "viewer": span.viewer,
        "chat": span.version.session,
        "version": span.version,
        "numbers": numbers,
        "latest_seq": max(numbers, default=0),
        "extents": LABELS if span.viewer.is_owner else {},
    }


def _files(request: HttpRequest, span: AnySpan) -> dict[str, Any]:
    listed = _first_on_a_card(span.files)
    chosen = next((file for file in span.files if file.has_key(request.GET.get("file"))), next(iter(listed), None))
    if chosen and chosen not in listed:
        listed.append(chosen)
    context = {
        "listed": listed,
        "stacked": sorted(listed, key=lambda file: bytes(file.path)),
        "file_count": len(span.files),
        "added": sum(file.added or 0 for file in span.files),
        "removed": sum(file.removed or 0 for file in span.files),
        "patch_url": span.url("patch"),
        "moves_url": span.url("review_moves"),
        "tree_url": span.url("review_tree"),
        "file_url": span.url("review_file", "KEY"),
    }
    shown = comparisons.file_context(request, span, chosen) if chosen else {}
    return context | _tree(span.files) | shown | judging.facts_context(span) | judging.opinion_context(span)


@open_to_reviewers
@require_GET
@with_any_span
def tree(request: HttpRequest, span: AnySpan) -> HttpResponse:
    wanted = request.GET.get("filter", "").strip().casefold()
    return render(request, "review/tree.html", _tree([file for file in span.files if wanted in file.name.casefold()]))


@open_to_reviewers
@require_GET
@with_any_span
def moves(request: HttpRequest, span: AnySpan) -> HttpResponse:
    """Answers with the moved blocks of each file, by its key."""
    files = [file for file in _first_on_a_card(span.files) if file.added or file.removed]
    files = [file for file in files if not generated.is_lock_file(file)]
    sizes = accumulate(file.before.size + file.after.size for file in files)
    files = [file for file, size in zip(files, sizes, strict=True) if size <= MOVES_AMONG_BYTES]
    blocks = defaultdict(list)
    for source, target, length in moved_blocks.among(files):
        for side, verb, here, there in (("old", "to", source, target), ("new", "from", target, source)):
            place = "" if here.diff is there.diff else f"{visible.line(there.diff.name)}, "
            words = f"Moved {verb} {place}line {there.number}"
            blocks[here.diff.key].append({"side": side, "first": here.number, "length": length, "words": words})
    return JsonResponse(blocks)


def _first_on_a_card(files: list[FileDiff]) -> list[FileDiff]:
    by_steps_first = sorted(files, key=lambda file: not file.by_step)
    return by_steps_first[: settings.ODA_CARD_FILES]


def _tree(files: list[FileDiff]) -> dict[str, Any]:
    listed = sorted(_first_on_a_card(files), key=lambda file: bytes(file.path))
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


@open_to_reviewers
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
    built = reverts.patch_without_reverted(span.version.session, span.change_sets)
    return _as_download(built, span.name, span.problems)


@require_GET
@with_any_span
def download_git_patch(request: HttpRequest, span: GitSpan) -> HttpResponse:
    return _as_download(patch.of_files(span.root, span.files), span.name, [])


def _as_download(built: patch.Patch, span_name: str, problems: list[str]) -> HttpResponse:
    gaps = [*problems, *(f"Left out {name}: {reason}" for name, reason in built.left_out)]
    # `git apply` skips what comes before the first file. Quoting keeps a name's line break from ending the remark.
    remarks = "".join(f"# {json.dumps(gap, ensure_ascii=False)}\n" for gap in gaps).encode(errors="backslashreplace")
    name = f"oda-{span_name.replace(' ', '-').replace('–', '-')}.patch"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Oda-Incomplete": "true" if gaps else ""}
    return HttpResponse(remarks + built.data, content_type="text/x-diff", headers=headers)
