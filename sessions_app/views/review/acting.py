"""Reverting and commenting, and the notes that a review draws among a file's rows."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.diffs.blame import steps_for
from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from review_app.models import Comment
from sessions_app.actions.conversation import comments
from sessions_app.actions.files import reverts
from sessions_app.actions.sharing import threads
from sessions_app.models import Session, Step
from sessions_app.models.payloads import SentComment
from sessions_app.pages import private_files, redaction
from sessions_app.pages.discussion import Discussion, ThreadView
from sessions_app.pages.rows import Row
from sessions_app.pages.viewer import Viewer
from sessions_app.views.access import admits, open_to_reviewers, user_of, viewer_of
from sessions_app.views.responses import done, typed
from sessions_app.views.review import forge_threads, judging, line_editing
from sessions_app.views.review.comparisons import require_unchanged
from sessions_app.views.review.git_spans import GitSpan
from sessions_app.views.review.spans import AnySpan, Span, with_any_span, with_span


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


@open_to_reviewers
@require_POST
@with_any_span
def comment(request: HttpRequest, span: AnySpan, key: str) -> HttpResponse:
    diff, form = _as_seen(request, span, key), LinesForm(request.POST)
    if not form.is_valid():
        raise Refusal("The comment has no lines. Give the numbers of its first and last line.")
    first_line, last_line = sorted((form.cleaned_data["first_line"], form.cleaned_data["last_line"]))
    lines = comments.Lines(form.cleaned_data["side"], first_line, last_line)
    text = typed(request, "text")
    if isinstance(span, Span) and _is_seen_by_reviewers(span.viewer, diff):
        threads.start(span.version, (span.turns[0].seq, span.turns[-1].seq), diff, lines, user_of(request), text)
    else:
        comments.add(span.version.session, diff, lines, text)
    return done()


def _is_seen_by_reviewers(viewer: Viewer, diff: FileDiff) -> bool:
    """A thread quotes its lines, so the owner's comment on any other lines stays in their message box."""
    if not viewer.is_owner:
        return True
    return viewer.chat.shares.exists() and not private_files.among(viewer.chat, {diff.name, diff.old_name})


def _as_seen(request: HttpRequest, span: AnySpan, key: str) -> FileDiff:
    diff = span.file(key)
    require_unchanged(diff, request.POST.get("fingerprint"))
    return diff


@open_to_reviewers
@require_GET
@with_span
def notes(request: HttpRequest, span: Span, key: str) -> HttpResponse:
    """With `origins`, also the step behind each hunk, which takes longer to find and never changes."""
    chat = span.version.session
    diff = span.file(key)
    if isinstance(diff, redaction.RedactedDiff):
        return JsonResponse({})
    marks = reverts.marks(chat, diff)
    discussed = Discussion(span.version).threads(diff.name)
    found: dict[str, Any] = {
        "reverted": sorted(marks.hunks),
        "partly_reverted": sorted(marks.in_part),
        "reverted_lines": sorted(marks.lines),
        "file_reverted": marks.whole_file,
        "threads": _threads_in(span, diff, discussed),
    }
    if span.viewer.is_owner:
        found["comments"] = _comments_on(chat, diff, picked=[view.thread.as_picked for view in discussed])
        found["threads"] += judging.findings_on(span, diff) + line_editing.edits_on(span, diff)
        found["threads"] += forge_threads.threads_on(span, diff)
    if "origins" in request.GET:
        found["origins"] = _origins(request, span, diff)
    return JsonResponse(found)


@require_GET
@with_any_span
def git_notes(request: HttpRequest, span: GitSpan, key: str) -> HttpResponse:
    """Only comments and threads. The page asks at each change in the chat, so git is spared while there are none."""
    chat = span.version.session
    if not (comments.unsent(chat).exists() or chat.second_opinions.exists() or chat.pull_requests.exists()):
        return JsonResponse({"comments": []})
    diff = span.file(key)
    threads = judging.findings_on(span, diff) + forge_threads.threads_on(span, diff)
    return JsonResponse({"comments": _comments_on(chat, diff), "threads": threads})


def _threads_in(span: Span, diff: FileDiff, discussed: list[ThreadView]) -> list[dict[str, Any]]:
    drawn = []
    for view in discussed:
        if place := view.place_in(diff, span.last):
            side, line = place
            context = {"view": view, "viewer": span.viewer, "chat": span.version.session}
            html = render_to_string("sharing/thread.html", context)
            drawn.append({"id": view.thread.pk, "side": side, "last_line": line, "html": html})
    return drawn


def _comments_on(chat: Session, diff: FileDiff, picked: Sequence[SentComment] = ()) -> list[dict[str, Any]]:
    """Without those that stand for a thread, which is drawn instead."""
    return [
        {name: getattr(comment, name) for name in ("side", "first_line", "last_line", "text")}
        | {"remove": reverse("remove_comment", args=[chat.pk, comment.pk])}
        for comment in comments.about(chat, diff)
        if comments.as_sent(comment) not in picked
    ]


def _origins(request: HttpRequest, span: Span, diff: FileDiff) -> dict[int, dict[str, str] | None]:
    by_hunk = steps_for(span.change_sets, diff)
    keys = set(by_hunk.values())
    steps = Step.objects.select_related("turn__session", "parent").defer("card")
    links = {}
    for step in steps.filter(pk__in=keys, turn__session__owner=diff.owner_id):
        is_in_reach = admits(request, step.turn.session)
        links[step.pk] = _link_to(request, step) if is_in_reach else {"words": "Written in a chat that is not shared"}
    # A branch has its own copies of the steps that it was made from.
    for step in steps.filter(copied_from__in=keys, turn__in=span.turns):
        links[step.copied_from or step.pk] = _link_to(request, step)
    # A step can be gone, with the chat that this one was branched from, and still have written the lines.
    return {hunk: links.get(key, {}) if key else None for hunk, key in by_hunk.items()}


def _link_to(request: HttpRequest, step: Step) -> dict[str, str]:
    chat, call = step.turn.session, step
    while call.call_seq is None and call.parent:
        call = call.parent
    verb = Row(step, viewer_of(request, chat)).verb
    return {
        "url": reverse("entry", args=[chat.pk, call.call_seq or step.turn.seq]),
        "element": f"step-{call.pk}",
        "words": f"{verb} in {'a helper chat' if chat.parent_id else f'turn {step.turn.number}'}",
    }
