"""Reverting and commenting, and the notes that a review draws among a file's rows."""

from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.blame import steps_for
from review_app.errors import Refusal
from review_app.models import Comment
from review_app.ranges import FileDiff
from review_app.revert import reverted_hunks
from sessions_app.actions import comments, reverts
from sessions_app.live.rows import Row
from sessions_app.models import Step
from sessions_app.views.responses import done, typed
from sessions_app.views.review.comparisons import require_unchanged
from sessions_app.views.review.spans import Span, with_span


class HunkForm(forms.Form):
    hunk = forms.IntegerField(required=False)


class LinesForm(forms.Form):
    side = forms.ChoiceField(choices=Comment.Side.choices)
    first_line = forms.IntegerField()
    last_line = forms.IntegerField()


@require_POST
@with_span
def revert(request: HttpRequest, span: Span, key: str) -> HttpResponse:
    """Without a hunk, the whole file."""
    diff, form = _as_seen(request, span, key), HunkForm(request.POST)
    if not form.is_valid():
        raise BadRequest("hunk must be a number")
    reverts.revert(span.version, diff, form.cleaned_data["hunk"])
    return done()


@require_POST
@with_span
def comment(request: HttpRequest, span: Span, key: str) -> HttpResponse:
    diff, form = _as_seen(request, span, key), LinesForm(request.POST)
    if not form.is_valid():
        raise Refusal("The comment has no lines. Give the numbers of its first and last line.")
    comments.add(span.version.session, diff, text=typed(request, "text"), **form.cleaned_data)
    return done()


def _as_seen(request: HttpRequest, span: Span, key: str) -> FileDiff:
    diff = span.file(key)
    require_unchanged(diff, request.POST.get("fingerprint"))
    return diff


@require_GET
@with_span
def notes(request: HttpRequest, span: Span, key: str) -> HttpResponse:
    """With `origins`, also the step behind each hunk, which takes longer to find and never changes."""
    chat, diff = span.version.session, span.file(key)
    found: dict[str, Any] = {
        "reverted": sorted(reverted_hunks(chat.pk, diff)),
        "comments": [
            {name: getattr(comment, name) for name in ("side", "first_line", "last_line", "text")}
            | {"remove": reverse("remove_comment", args=[chat.pk, comment.pk])}
            for comment in comments.about(chat, diff)
        ],
    }
    return JsonResponse(found | ({"origins": _origins(span, diff)} if "origins" in request.GET else {}))


def _origins(span: Span, diff: FileDiff) -> dict[int, dict[str, str] | None]:
    by_hunk = steps_for(span.change_sets, diff)
    steps = Step.objects.filter(pk__in=set(by_hunk.values()), turn__session__owner=diff.owner_id)
    links = {step.pk: _link_to(step) for step in steps.select_related("turn__session", "parent").defer("card")}
    # A step can be gone, with the chat that this one was branched from, and still have written the lines.
    return {hunk: links.get(key, {}) if key else None for hunk, key in by_hunk.items()}


def _link_to(step: Step) -> dict[str, str]:
    chat, call = step.turn.session, step
    while call.call_seq is None and call.parent:
        call = call.parent
    return {
        "url": reverse("entry", args=[chat.pk, call.call_seq or step.turn.seq]),
        "element": f"step-{call.pk}",
        "words": f"{Row(step, chat).verb} in {'a helper chat' if chat.parent_id else f'turn {step.turn.number}'}",
    }
