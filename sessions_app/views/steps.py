"""What opens under a step's row, and the fuller record behind it."""

from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET

from review_app.errors import Refusal
from sessions_app.models import Step, Turn
from sessions_app.pages import redaction
from sessions_app.pages.rows import Row, tree
from sessions_app.pages.viewer import Viewer
from sessions_app.tools import ansi
from sessions_app.tools.base import PrintedCard
from sessions_app.views.access import admits, open_to_reviewers, step_for, viewer_of
from sessions_app.views.review.tabs import tab

PLAIN_TEXT = "text/plain; charset=utf-8"
INSPECTED_BYTES = 1_000_000


def _context(viewer: Viewer, step: Step) -> dict[str, Any]:
    row = Row(step, viewer)
    return {"step": row.step, "card": row.whole_card, "row": row, "viewer": viewer, "chat": viewer.chat}


@open_to_reviewers
@require_GET
def body(request: HttpRequest, step_id: int) -> HttpResponse:
    step = step_for(request, step_id)
    viewer = viewer_of(request, step.turn.session)
    if reason := redaction.reason_for_step(viewer, step):
        return render(request, "steps/redacted.html", {"reason": reason})
    context = _context(viewer, step)
    # A branch's step may name a helper of the chat that it was branched from, which need not be shared.
    if step.helper and admits(request, step.helper):
        context["helper"] = step.helper
        helpers_steps = Step.objects.filter(turn__session=step.helper).select_related("job").order_by("pk")
        context["helper_rows"] = tree(helpers_steps, viewer_of(request, step.helper))
        context["helper_at_work"] = not step.helper.turns.exclude(state=Turn.State.RUNNING).exists()
    return render(request, "steps/body.html", context)


@open_to_reviewers
@require_GET
@tab
def inspect(request: HttpRequest, step_id: int) -> HttpResponse:
    viewer, step = _whole_step_for(request, step_id)
    printed = PrintedCard.read(step.card) or PrintedCard()
    result = printed.output or step.result
    is_partial = False
    if _is_stored(step):
        with step.stored_result.open("rb") as file:
            result = file.read(INSPECTED_BYTES).decode(errors="replace")
            is_partial = bool(file.read(1))
    seconds = ((step.ended or step.started) - step.started).total_seconds()
    details = {"result": ansi.plain(result), "is_partial": is_partial, "seconds": seconds}
    return render(request, "steps/inspect.html", _context(viewer, step) | details)


@open_to_reviewers
@require_GET
def copy(request: HttpRequest, step_id: int) -> HttpResponseBase:
    viewer, step = _whole_step_for(request, step_id)
    if _is_stored(step):
        return FileResponse(step.stored_result.open("rb"), content_type=PLAIN_TEXT, filename=f"step-{step.pk}.txt")
    card = Row(step, viewer).whole_card
    text = card.text_to_copy if card else None
    if text is None:
        text = step.result
    return HttpResponse(text.encode(errors="replace"), content_type=PLAIN_TEXT)


def _whole_step_for(request: HttpRequest, step_id: int) -> tuple[Viewer, Step]:
    step = step_for(request, step_id)
    viewer = viewer_of(request, step.turn.session)
    if reason := redaction.reason_for_step(viewer, step):
        raise Refusal(reason)
    return viewer, step


def _is_stored(step: Step) -> bool:
    return bool(step.stored_result) and step.stored_result.storage.exists(step.stored_result.name)
