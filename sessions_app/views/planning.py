"""Planning, and the cards of a plan and of a question. Their Skip and Cancel are those of any approval."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from review_app.errors import Refusal
from sessions_app.actions.conversation import planning
from sessions_app.models import Approval, Session
from sessions_app.tools.planning import ask_user_question, exit_plan_mode
from sessions_app.views.access import chat_for
from sessions_app.views.responses import done, typed


@require_POST
def begin(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    planning.begin(chat_for(request, chat_id))
    return done()


@require_POST
def answer_plan(request: HttpRequest, chat_id: UUID, approval_id: int) -> HttpResponse:
    chat = chat_for(request, chat_id)
    approval = _approval_of(chat, approval_id, exit_plan_mode.TOOL.name)
    if "approve" in request.POST:
        planning.approve_plan(chat, approval, typed(request, "comments"))
    else:
        planning.comment_on_plan(chat, approval, typed(request, "comments"))
    return done()


@require_POST
def answer_questions(request: HttpRequest, chat_id: UUID, approval_id: int) -> HttpResponse:
    chat = chat_for(request, chat_id)
    approval = _approval_of(chat, approval_id, ask_user_question.TOOL.name)
    numbers = range(len(planning.questions_of(approval)))
    planning.answer_questions(chat, approval, [_reply(request, number) for number in numbers])
    return done()


def _reply(request: HttpRequest, number: int) -> planning.Reply:
    return planning.Reply(request.POST.getlist(f"choice-{number}"), typed(request, f"words-{number}"))


def _approval_of(chat: Session, approval_id: int, tool: str) -> Approval:
    approval = get_object_or_404(Approval, pk=approval_id, step__turn__session=chat)
    if approval.step.tool != tool:
        raise Refusal("That answer belongs to another kind of card. Reload the page.")
    return approval
