"""Answering an approval card. The first answer wins."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app.models import Approval, Session
from sessions_app.record import announce


def choose_option(chat: Session, approval: Approval, number: str) -> None:
    """One of another agent's own answers, counted from 0."""
    by_number = {str(place): option for place, option in enumerate(approval.options)}
    option = by_number.get(number)
    if option is None:
        raise Refusal("The agent did not offer that answer. Choose one on the card.")
    choice = Approval.Answer.ALLOW if option["allows"] else Approval.Answer.REJECT
    answer(chat, approval, choice, replies=[option["id"]])


def answer(
    chat: Session, approval: Approval, choice: Approval.Answer, instructions: str = "", replies: Sequence[str] = ()
) -> None:
    if not approval.answer and approval.step.turn.lease_until < timezone.now():
        raise Refusal("Oda was interrupted while it waited for this answer. The step has not run. Wait a moment.")
    if choice != Approval.Answer.REJECT:
        instructions = ""
    with transaction.atomic():
        save_answer(chat, approval, choice, instructions, replies)
        if choice == Approval.Answer.ALWAYS:
            _keep_rules(chat, approval)


def save_answer(
    chat: Session, approval: Approval, choice: Approval.Answer, words: str = "", replies: Sequence[object] = ()
) -> None:
    """Stores the answer to any kind of card, unless it has one."""
    unanswered = Approval.objects.filter(pk=approval.pk, answer="")
    if not unanswered.update(answer=choice, instructions=words.strip(), replies=list(replies)):
        raise Refusal("This request has already been answered.")
    announce.changed(chat)


def _keep_rules(chat: Session, approval: Approval) -> None:
    if chat.workspace is None or not approval.rules:
        raise Refusal("This request cannot be allowed for good. Choose Allow once, or reject it.")
    chat.workspace.add_rules(approval.rules)
