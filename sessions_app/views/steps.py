"""What opens under a step's row, and the fuller record behind it."""

from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET

from sessions_app.live.rows import Row, tree
from sessions_app.models import Step, Turn
from sessions_app.tools import ansi
from sessions_app.views.access import step_for
from sessions_app.views.review.tabs import tab

PLAIN_TEXT = "text/plain; charset=utf-8"
INSPECTED_BYTES = 1_000_000


def _context(step: Step) -> dict[str, Any]:
    chat = step.turn.session
    return {"step": step, "card": step.card, "row": Row(step, chat), "chat": chat}


@require_GET
def body(request: HttpRequest, step_id: int) -> HttpResponse:
    step = step_for(request, step_id)
    context = _context(step)
    if step.helper:
        context["helper_rows"] = tree(Step.objects.filter(turn__session=step.helper).order_by("pk"), step.helper)
        context["helper_at_work"] = not step.helper.turns.exclude(state=Turn.State.RUNNING).exists()
    return render(request, "steps/body.html", context)


@require_GET
@tab
def inspect(request: HttpRequest, step_id: int) -> HttpResponse:
    step = step_for(request, step_id)
    result, is_partial = step.card.get("output") or step.result, False
    if _is_stored(step):
        with step.stored_result.open("rb") as file:
            result, is_partial = file.read(INSPECTED_BYTES).decode(errors="replace"), bool(file.read(1))
    seconds = ((step.ended or step.started) - step.started).total_seconds()
    details = {"result": ansi.plain(result), "is_partial": is_partial, "seconds": seconds}
    return render(request, "steps/inspect.html", _context(step) | details)


@require_GET
def copy(request: HttpRequest, step_id: int) -> HttpResponseBase:
    step = step_for(request, step_id)
    if _is_stored(step):
        return FileResponse(step.stored_result.open("rb"), content_type=PLAIN_TEXT, filename=f"step-{step.pk}.txt")
    card = step.card
    change = "\n".join(sign + text for sign, text in card["lines"] if sign != "⋯") if "added" in card else None
    text = next(text for text in (card.get("copy"), change, card.get("output"), step.result) if text is not None)
    return HttpResponse(text.encode(errors="replace"), content_type=PLAIN_TEXT)


def _is_stored(step: Step) -> bool:
    return bool(step.stored_result) and step.stored_result.storage.exists(step.stored_result.name)
