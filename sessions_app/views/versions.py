"""Edit, rewind, retry and branch, with the dialog that offers a restore."""

import uuid
from collections.abc import Callable
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from sessions_app.actions.files import restore_previews
from sessions_app.actions.rewinding import branches, versions
from sessions_app.models import Turn, Version
from sessions_app.pages import version_map
from sessions_app.runner import turns
from sessions_app.views.access import version_for
from sessions_app.views.responses import go_to, number_in, request_token, typed
from sessions_app.views.restoring import dialog


@require_POST
def edit(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    def cut(viewed: Version) -> Version | HttpResponse:
        at = _point(viewed, seq)
        text = typed(request, "text")
        versions.check_edit(at, text)
        return _offer(request, at, text) or versions.edit(at, text, dialog.answer_in(request), request_token(request))

    return _cutting(request, version_for(request, chat_id, number), cut)


@require_POST
def rewind(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    def cut(viewed: Version) -> Version | HttpResponse:
        at = _point(viewed, seq)
        return _offer(request, at) or versions.rewind(at, dialog.answer_in(request), request_token(request))

    return _cutting(request, version_for(request, chat_id, number), cut)


@require_POST
def retry(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    return _cutting(request, version, lambda viewed: versions.retry(viewed, request_token(request)))


def _point(viewed: Version, seq: int) -> versions.Point:
    return versions.point(viewed, viewed.path_turns().filter(seq=seq).first())


def _cutting(request: HttpRequest, viewed: Version, cut: Callable[[Version], Version | HttpResponse]) -> HttpResponse:
    try:
        outcome = versions.already_cut(viewed.session, request_token(request)) or cut(viewed)
    except Refusal as refusal:
        raise Refusal(f"The new version could not be created: {refusal}") from refusal
    return go_to(request, outcome.get_absolute_url()) if isinstance(outcome, Version) else outcome


def _offer(request: HttpRequest, at: versions.Point, text: str | None = None) -> HttpResponse | None:
    """The dialog, unless it has been answered or there is nothing to restore."""
    if "confirmed" in request.POST:
        return None
    preview = restore_previews.at_message(at.viewed, at.turn)
    if not preview.items:
        return None
    route = [at.viewed.session_id, at.viewed.number, at.turn.seq]
    context = {
        "text": text,
        "endings": versions.what_ends(at.viewed.session),
        "queued": turns.waiting_messages(at.viewed.session).count(),
        "token": request_token(request) or uuid.uuid4(),
        "preview_url": reverse("restore_preview", args=route),
        "folder_url": reverse("restore_folder", args=route),
    }
    return dialog.ask(request, preview, context)


@require_POST
def switch(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    turn = version.path_turns().filter(number=number_in(request, "turn")).first()
    if turn and "latest" in request.GET:
        version = versions.latest_showing(turn)
    versions.switch(version)
    return go_to(request, version.get_absolute_url() + (f"?at={turn.seq}&show=turn-{turn.pk}" if turn else ""))


@require_POST
def branch(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    turn = get_object_or_404(version.path_turns(), seq=seq)
    return go_to(request, branches.branch(version, turn, with_answer="before" not in request.GET).get_absolute_url())


@require_GET
def prompts(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    openings = version.path_turns().filter(kind=Turn.Kind.PROMPT).order_by().values("seq")
    listed = version.session.entries.filter(seq__in=openings).order_by("-seq")
    context = {"chat": version.session, "version": version, "prompts": version_map.with_excerpts(listed)}
    return render(request, "versions/prompts.html", context)


@require_GET
def conversation_map(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    context = {"chat": version.session, "version": version, "nodes": version_map.nodes(version)}
    return render(request, "versions/map.html", context)
