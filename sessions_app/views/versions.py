"""Edit, rewind, retry and branch, with the dialog that offers a restore."""

import uuid
from collections.abc import Callable
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import retarget

from review_app.errors import Refusal
from review_app.models import Restore
from sessions_app.actions import branches, restores, versions
from sessions_app.live import version_map
from sessions_app.models import Turn, Version
from sessions_app.views.access import version_for
from sessions_app.views.responses import go_to, number_in, request_token, typed


@require_POST
def edit(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    def cut(viewed: Version) -> Version | HttpResponse:
        at, text = _point(viewed, seq), typed(request, "text")
        versions.check_edit(at, text)
        return _offer(request, at, text) or versions.edit(at, text, _files(request), request_token(request))

    return _cutting(request, version_for(request, chat_id, number), cut)


@require_POST
def rewind(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    def cut(viewed: Version) -> Version | HttpResponse:
        at = _point(viewed, seq)
        return _offer(request, at) or versions.rewind(at, _files(request), request_token(request))

    return _cutting(request, version_for(request, chat_id, number), cut)


@require_POST
def retry(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    return _cutting(request, version, lambda viewed: versions.retry(viewed, request_token(request)))


def _point(viewed: Version, seq: int) -> versions.Point:
    return versions.point(viewed, viewed.path_turns().filter(seq=seq).first())


def _files(request: HttpRequest) -> list[str] | None:
    files = request.POST.getlist("file")
    return files if files or "restore" in request.POST else None


def _cutting(request: HttpRequest, viewed: Version, cut: Callable[[Version], Version | HttpResponse]) -> HttpResponse:
    try:
        outcome = versions.already_cut(viewed.session, request_token(request)) or cut(viewed)
    except Refusal as refusal:
        raise Refusal(f"The new version could not be created: {refusal}") from refusal
    return go_to(request, outcome.get_absolute_url()) if isinstance(outcome, Version) else outcome


def _offer(request: HttpRequest, at: versions.Point, text: str | None = None) -> HttpResponse | None:
    """The dialog, unless it has been answered or there is nothing to restore."""
    items = [] if "confirmed" in request.POST else restores.plan(at.viewed, at.turn)
    if not items:
        return None
    context = {
        "chat": at.viewed.session,
        "version": at.viewed,
        "turn": at.turn,
        "text": text,
        "token": request_token(request) or uuid.uuid4(),
        "own": [item for item in items if item.group == 1],
        "any_ticked": any(item.ticked for item in items),
        "others": [item for item in items if item.group == 2],
    }
    return retarget(render(request, "versions/restore_dialog.html", context), "#dialog")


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


@require_POST
def undo_restore(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    entry = get_object_or_404(version.path_entries(), seq=seq)
    restores.undo(version, get_object_or_404(Restore, pk=entry.restore_id))
    context = {"chat": version.session, "version": version, "entry": version.path_entries().get(seq=seq)}
    return render(request, "chat/note.html", context)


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
