"""The terminal's tab, and the way back from what was typed there. Its keys and screen have a socket of their own."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import retarget

from review_app.errors import Refusal
from review_app.models import Comment, Restore, SeenChange
from review_app.restoring import aims
from review_app.storage.files import display
from review_app.visible import first_of
from sessions_app.actions import terminals
from sessions_app.actions.conversation import comments
from sessions_app.actions.files import restores
from sessions_app.actions.files.restore_previews import RestorePreview
from sessions_app.models import Mode, Session, Terminal
from sessions_app.runner.terminal import changes, shell
from sessions_app.sandbox.policy import chat_access
from sessions_app.views.access import chat_for
from sessions_app.views.responses import done, typed
from sessions_app.views.restoring import dialog
from sessions_app.views.review.tabs import tab

LISTED_SCANS = 50
NAMED_FILES = 5


@require_GET
@tab
def show(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    return render(request, "running/terminal.html", _state_of(chat_for(request, chat_id)))


@require_GET
def status(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    return render(request, "running/terminal.html#status", _state_of(chat_for(request, chat_id)))


def _state_of(chat: Session) -> dict[str, Any]:
    if running := Terminal.running(session=chat).first():
        return {"chat": chat, "running": running, "mode": Mode(running.mode).label, "problem": changes.problem(chat)}
    return {"chat": chat, "last": Terminal.objects.filter(session=chat).first(), "risk": terminals.risk_in(chat)}


@require_POST
def start(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    terminals.start(chat_for(request, chat_id), accepts_risk="accepts_risk" in request.POST)
    return done()


@require_POST
def end(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    shell.stop(chat_for(request, chat_id))
    return done()


@require_POST
def answer(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    terminals.answer(chat_for(request, chat_id), typed(request, "host"), typed(request, "answer"))
    return done()


@require_POST
def quote(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    comments.add_quoting(chat, comments.quoting(chat, Comment.Source.TERMINAL, "Terminal", typed(request, "quote")))
    return done()


@require_POST
def list_changes(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    changes.scan(chat)
    return render(request, "running/terminal_changes.html", {"chat": chat, "scans": list(_scans_of(chat))})


def _scans_of(chat: Session) -> Iterator[tuple[SeenChange, list[str]]]:
    """Yields one change of each of the latest scans, with the names of what it found."""
    folder = chat_access(chat).workspace
    times = changes.seen(chat).order_by("-created").values_list("created", flat=True).distinct()[:LISTED_SCANS]
    rows = (
        changes.seen(chat)
        .filter(created__in=list(times))
        .order_by("-created", "pk")
        .only("path", "created", "git_part")
    )
    for _time, group in groupby(rows, lambda row: row.created):
        found = list(group)
        names = [display(folder, row.path) for row in found if not row.git_part]
        in_git = ["git's state"] if len(names) < len(found) else []
        yield found[0], first_of(names, NAMED_FILES) + in_git


@require_http_methods(["GET", "POST"])
def put_back(request: HttpRequest, chat_id: UUID, change_id: int) -> HttpResponse:
    planned = _planned(request, chat_id, change_id)
    if request.method == "GET":
        return dialog.ask(request, planned, {"is_of_terminal": True})
    chosen = dialog.answer_in(request)
    if chosen is None:
        raise Refusal("Tick what to put back.")
    restores.in_version(planned.chat.current_version(), "restoring files", lambda: planned.prepare(chosen))
    return retarget(HttpResponse(), "#dialog")


@require_GET
def preview(request: HttpRequest, chat_id: UUID, change_id: int) -> HttpResponse:
    return dialog.show_comparison(request, _planned(request, chat_id, change_id))


@require_GET
def folder(request: HttpRequest, chat_id: UUID, change_id: int) -> HttpResponse:
    return dialog.show_folder(request, _planned(request, chat_id, change_id))


def _planned(request: HttpRequest, chat_id: UUID, change_id: int) -> RestorePreview:
    chat = chat_for(request, chat_id)
    change = get_object_or_404(changes.seen(chat), pk=change_id)
    return RestorePreview(chat, Restore.Kind.RECOVER, aims.before_scan(change), [])
