"""Two versions side by side, from the point where they part."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET

from review_app.diffs import starting_points
from sessions_app.models import Entry, Turn, Version
from sessions_app.pages.viewer import Viewer
from sessions_app.views.access import version_for, viewer_of
from sessions_app.views.responses import number_in
from sessions_app.views.review import comparisons
from sessions_app.views.review.spans import Span, with_span
from sessions_app.views.review.tabs import tab

TURNS_SHOWN = 10
FILES_OPEN = 3


@require_GET
@tab
def compare(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    others = version.session.versions.exclude(pk=version.pk).defer("returned").order_by("number")
    other = get_object_or_404(others, number=number_in(request, "with"))
    left, right = sorted((version, other), key=lambda side: side.number)
    viewer = viewer_of(request, version.session)
    sides = [_side(viewer, left, right), _side(viewer, right, left)]
    context = {
        "viewer": viewer,
        "chat": version.session,
        "version": version,
        "other": other,
        "others": others.values("number", "kind"),
        "sides": sides,
        "last_shared": left.path_turns().filter(right.on_path()).last(),
        "differing": starting_points.differing(chat_id, *(side["span"].change_sets for side in sides)),
    }
    return render(request, "review/versions.html", context)


@require_GET
@with_span
def own_comparison(request: HttpRequest, span: Span, key: str) -> HttpResponse:
    return comparisons.respond(request, replace(span, only_own=True).file(key), {})


def _side(viewer: Viewer, version: Version, other: Version) -> dict[str, Any]:
    own = list(version.path_turns().exclude(other.on_path()).exclude(kind=Turn.Kind.COMPACTION).defer("draft"))
    first, last = (own[0].seq, own[-1].seq) if own else (0, 0)
    span = Span(viewer, version, first, last, only_own=True)
    shown = own[:TURNS_SHOWN]
    said = Entry.objects.filter(turn__in=shown, shown=True).order_by("seq")
    prompts = dict(said.filter(seq__in=[turn.seq for turn in shown]).values_list("turn", "text"))
    answers = dict(said.filter(type=Entry.Type.ANSWER).values_list("turn", "text"))
    files = span.files[: settings.ODA_CARD_FILES]
    return {
        "version": version,
        "span": span,
        "exchanges": [(turn, prompts.get(turn.pk, ""), answers.get(turn.pk, "")) for turn in shown],
        "more_turns": len(own) - len(shown),
        "is_running": any(turn.running for turn in own),
        "files": [(file, span.url("own_comparison", file.key)) for file in files],
        "more_files": len(span.files) - len(files),
        "opens_files": len(files) <= FILES_OPEN,
    }
