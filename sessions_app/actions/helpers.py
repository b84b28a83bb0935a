"""Helper chats: the agent hands part of its work to another."""

from review_app.errors import Refusal
from review_app.models import ChangeSet
from sessions_app.actions import chats, record, turns
from sessions_app.actions.runner import run_claimed
from sessions_app.models import Entry, Session, Step, Turn
from sessions_app.threads import in_database

MESSAGES_FOR_REVIEW = 20


def create(parent: Session, description: str) -> Session:
    return chats.create(
        parent.owner,
        parent.workspace,
        mode=parent.mode,
        model_key=parent.model_key,
        parent=parent,
        depth=parent.depth + 1,
        title=description,
    )


async def run(helper: Session, prompt: str) -> str:
    turn = await in_database(_open, helper, prompt)
    try:
        await run_claimed(turn.pk)
    finally:
        # Nobody is left to read what its jobs print.
        await in_database(chats.stop_background_work, helper)
    await in_database(turn.refresh_from_db)
    if turn.state != Turn.State.COMPLETED:
        raise Refusal(f"the helper's turn {turn.state}. {turn.error}".strip())
    return await in_database(turn.last_answer) or "The helper ended without an answer."


def _open(helper: Session, prompt: str) -> Turn:
    with record.locked(helper):
        return turns.open_turn(helper, helper.current_version(), record.message(prompt), here=True)


def _starting_turn(helper: Session) -> Turn:
    """The turn, in the person's own chat, from which this helper or the helpers above it were started."""
    turn = Step.objects.select_related("turn__session").get(helper=helper, turn__session=helper.parent_id).turn
    return _starting_turn(turn.session) if turn.session.parent_id else turn


def change_set_for(helper: Session) -> ChangeSet:
    started_by = _starting_turn(helper)
    running = turns.running_turn(started_by.session)
    change_set = (running and running.change_set) or started_by.change_set
    if change_set is None:
        raise Refusal("the turn that started this helper is no longer recorded, so a change could not be undone")
    return change_set


def what_the_person_said(turn: Turn) -> list[str]:
    """A helper's prompt was written by a model, so it cannot stand for the person's consent."""
    version = (_starting_turn(turn.session) if turn.session.parent_id else turn).version
    messages = version.path_entries().filter(shown=True, type=Entry.Type.MESSAGE).reverse()[:MESSAGES_FOR_REVIEW]
    return [message.text[:4000] for message in reversed(messages) if message.data["kind"] != "reminder"]
