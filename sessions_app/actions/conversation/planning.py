"""Starting to plan, and answering a plan's or a question's card. The first answer wins."""

from collections.abc import Sequence
from dataclasses import dataclass

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.actions.conversation.approvals import save_answer
from sessions_app.models import Approval, Session, Turn
from sessions_app.runner import planning, typed_commands
from sessions_app.tools.planning.ask_user_question import Arguments, Question

# An answer becomes a step's result, which the model gets whole only up to 50,000 bytes.
ANSWER_BYTES = 40_000


@dataclass(frozen=True)
class Reply:
    """What the person gave for one question."""

    option_numbers: Sequence[str]
    """From 0, as the form sends them."""
    words: str


def begin(chat: Session) -> None:
    if chat.parent_id:
        raise Refusal("A helper chat follows the chat that started it. Start planning there.")
    with record.locked(chat):
        planning.begin(chat)


def go_back_to(chat: Session, turn: Turn) -> None:
    """A plan that was approved after the point to which a chat goes back no longer counts. The chat must be locked."""
    prompt = turn.entries.get(seq=turn.seq)
    # A `/plan` prompt starts planning by itself when it is sent again, unless the person has taken the word out.
    if chat.workspace_id and planning.began_in_planning(turn) and not typed_commands.PLAN.match(prompt.text):
        planning.begin(chat)


def approve_plan(chat: Session, approval: Approval, comments: str) -> None:
    _check_size(comments)
    with record.locked(chat):
        save_answer(chat, approval, Approval.Answer.ALLOW, comments)
        planning.end(chat)


def comment_on_plan(chat: Session, approval: Approval, comments: str) -> None:
    if not comments.strip():
        raise Refusal("The comment is empty. Write what should change in the plan.")
    _check_size(comments)
    save_answer(chat, approval, Approval.Answer.REJECT, comments)


def questions_of(approval: Approval) -> list[Question]:
    return Arguments.model_validate(approval.step.arguments).questions


def answer_questions(chat: Session, approval: Approval, replies: Sequence[Reply]) -> None:
    questions = questions_of(approval)
    if len(replies) != len(questions):
        raise Refusal(f"Give one reply to each question, {len(questions)} in all. A reply may be empty.")
    pairs = zip(questions, replies, strict=True)
    answers = [_in_words(question, reply) for question, reply in pairs]
    if not any(answers):
        raise Refusal("Nothing is chosen or written. Give an answer, or choose Skip.")
    _check_size("".join(reply.words for reply in replies))
    save_answer(chat, approval, Approval.Answer.ALLOW, replies=answers)


def _in_words(question: Question, reply: Reply) -> list[str]:
    options = enumerate(question.options or [])
    answers = [option.label for number, option in options if str(number) in reply.option_numbers]
    if reply.words.strip():
        answers.append(reply.words.strip())
    return answers


def _check_size(words: str) -> None:
    if len(words.encode(errors="replace")) > ANSWER_BYTES:
        raise Refusal("The answer is larger than 40 KB. Shorten it, or save it in the workspace and name the file.")
