"""Helper chats: the agent hands part of its work to another."""

from collections.abc import Awaitable, Callable

from review_app.errors import Refusal, StoppedByUser
from review_app.models import ChangeSet
from sessions_app import record
from sessions_app.executors import in_database
from sessions_app.models import Session, Turn
from sessions_app.record import family
from sessions_app.runner import jobs, turns


def create(parent: Session, description: str) -> Session:
    return family.new_chat(
        owner=parent.owner,
        workspace=parent.workspace,
        worktree=parent.worktree,
        mode=parent.mode,
        mode_after_plan=parent.mode_after_plan,
        model_key=parent.model_key,
        effort=parent.effort,
        parent=parent,
        depth=parent.depth + 1,
        title=description,
    )


async def run(helper: Session, prompt: str, run_turn: Callable[[int], Awaitable[None]]) -> str:
    turn = await in_database(_open, helper, prompt)
    try:
        await run_turn(turn.pk)
    finally:
        # Nobody is left to read what its jobs print.
        await in_database(jobs.stop_background_work, helper)
    await in_database(turn.refresh_from_db)
    if turn.state == Turn.State.STOPPED and turn.stop_requested:
        raise StoppedByUser("the user stopped the helper before it had finished")
    if turn.state != Turn.State.COMPLETED:
        raise Refusal(f"the helper's turn {turn.state}. {turn.error}".strip())
    return await in_database(turn.last_answer) or "The helper ended without an answer."


def _open(helper: Session, prompt: str) -> Turn:
    with record.locked(helper):
        version = helper.current_version()
        return turns.open_turn(helper, version, record.message(prompt), claimed=True, attended=False)


def change_set_for(helpers_turn: Turn) -> ChangeSet:
    """Returns the card for a helper's writes: that of the parent's running turn, else of the one that began it."""
    started_by = family.persons_turn(helpers_turn)
    running = started_by.session.running_turn()
    if running and running.change_set:
        return running.change_set
    if started_by.change_set is None:
        raise Refusal("the turn that started this helper is no longer recorded, so a change could not be undone")
    return started_by.change_set
