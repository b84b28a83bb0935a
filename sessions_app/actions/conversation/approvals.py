"""Answering an approval card. The first answer wins."""

from collections.abc import Sequence

from django.utils import timezone

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.actions.conversation import chats
from sessions_app.models import Account, Approval, Session
from sessions_app.models.hosts import hosts_in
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
    asking = approval.step.job or approval.step.turn
    if not approval.answer and asking.lease_until < timezone.now():
        raise Refusal("Oda was interrupted while it waited for this answer. The step has not run. Wait a moment.")
    if choice != Approval.Answer.REJECT:
        instructions = ""
    if choice in (Approval.Answer.CHAT, Approval.Answer.EVERYWHERE) and not approval.is_about_host:
        raise Refusal("Only a host can be allowed in that way. Choose an answer on the card.")
    if choice == Approval.Answer.ALLOW and approval.is_about_sandbox:
        choice = Approval.Answer.ALWAYS
    with record.locked(chat):
        save_answer(chat, approval, choice, instructions, replies)
        if choice == Approval.Answer.ALWAYS:
            _keep_rules(chat, approval)
        elif choice == Approval.Answer.EVERYWHERE:
            account = Account.objects.select_for_update().get(pk=chat.owner_id)
            account.set_listed_hosts([*account.listed_hosts, *hosts_in(rule.value for rule in approval.rules)])
        elif choice == Approval.Answer.CANCEL and approval.is_about_host:
            # Its command is already running, and only Stop ends that.
            chats.stop(chat)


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
