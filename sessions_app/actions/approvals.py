"""Asking the person, and the words that the record keeps of each answer."""

from review_app.errors import Refusal
from sessions_app.actions import announce
from sessions_app.models import Approval, Session, Step

AUTO_REVIEW = "Rejected by Auto review"


class Rejected(Refusal):
    """The step never ran, because the person or Auto review said no."""

    def __init__(self, message: str, note: str = "") -> None:
        super().__init__(message)
        self.note = note


def open_approval(chat: Session, step: Step, question: str) -> Approval:
    announce.changed(chat)
    return step.approvals.create(question=question)


def answer(chat: Session, approval: Approval, choice: Approval.Answer, instructions: str = "") -> None:
    if not Approval.objects.filter(pk=approval.pk, answer="").update(answer=choice, instructions=instructions.strip()):
        raise Refusal("This request has already been answered.")
    announce.changed(chat)


def rejection(approval: Approval, widen_to: str) -> Rejected:
    tool = approval.step.tool
    if approval.answer == Approval.Answer.CANCEL:
        return Rejected(f'approval for tool "{tool}" was cancelled')
    lines = [f'the user rejected tool "{tool}"']
    if widen_to:
        lines.append(f'the user rejected escalating this operation to "{widen_to}"')
    if approval.instructions:
        lines.append(f"Instead, the user asked: {approval.instructions}")
    return Rejected("\n".join(lines), approval.instructions)


def denied_by_review(reason: str) -> Rejected:
    return Rejected(f"{AUTO_REVIEW}\nTool was not executed. Reason: {reason}", AUTO_REVIEW)


def nobody_to_ask(step: Step, widen_to: str) -> Refusal:
    needed = f'wider access ("{widen_to}")' if widen_to else f'tool "{step.tool}"'
    return Refusal(f"{needed} needed approval, but no approval service is composed")
