import json
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet, TextField
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse

from review_app.fields import storable
from sessions_app.admin.base import ForStaff, link, verbatim
from sessions_app.models import Session, Step
from sessions_app.sandbox.secrets import mask_for_others
from sessions_app.views.masking import mask_secrets_of

START_CHARACTERS = 100
# Enough that a secret which begins in the start is read whole, and so can be masked.
READ_CHARACTERS = 1000


def glimpse_of(text: str, chat: Session) -> str:
    return mask_for_others(chat)(text[:READ_CHARACTERS])[:START_CHARACTERS]


def with_start_of_result(steps: QuerySet[Step]) -> QuerySet[Step]:
    """For lists, which need only the start of columns that may be large."""
    start = Left("result", READ_CHARACTERS, output_field=TextField())
    return steps.annotate(result_start=start).defer("result", "card")


class StepAdmin(ForStaff[Step]):
    list_display = ["tool", "state", "glimpse", "in_turn", "chat", "turn__session__owner", "started"]
    list_filter = ["turn__session__owner", "state", "tool", "started"]
    search_fields = ["tool", "call_entry__data", "own_arguments", "result"]
    search_help_text = "By tool, arguments or result."
    ordering = ["-pk"]
    fields = [
        "tool",
        "state",
        "in_turn",
        "chat",
        "parent",
        "helper",
        "started",
        "ended",
        "request",
        "answers",
        "note",
        "outcome",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Step]:
        return with_start_of_result(super().get_queryset(request).select_related("turn__session__owner"))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        mask_secrets_of(kwargs["obj"].turn.session, request)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description="arguments")
    def glimpse(self, step: Step) -> str:
        return glimpse_of(storable(json.dumps(step.arguments, ensure_ascii=False)), step.turn.session)

    @admin.display(description="turn")
    def in_turn(self, step: Step) -> str:
        return link(step.turn)

    def chat(self, step: Step) -> str:
        return link(step.turn.session)

    @admin.display(description="arguments")
    def request(self, step: Step) -> str:
        return verbatim(step.arguments)

    @admin.display(description="approvals")
    def answers(self, step: Step) -> str:
        return "\n".join(f"{asked.question}: {asked.answer or 'waiting'}" for asked in step.approvals.order_by("pk"))

    @admin.display(description="result")
    def outcome(self, step: Step) -> str:
        return verbatim(step.result)
