"""Runs one turn from its claim to its card, in whichever process is given it."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from django.db import OperationalError

from review_app.errors import Refusal
from sessions_app import outages, runtime
from sessions_app.agents import choices
from sessions_app.agents.drivers import driver_for
from sessions_app.agents.protocol import Assignment, Stopped
from sessions_app.executors import in_database, in_thread
from sessions_app.history import index
from sessions_app.models import Entry, Turn
from sessions_app.runner import attempt_checks, between_turns, briefing, checkouts, closing, titles, worktree_turns
from sessions_app.runner.closing import Ending
from sessions_app.runner.dropped_refs import RefWatcher
from sessions_app.runner.leases import LeaseKeeper, held
from sessions_app.runner.turn_recorder import TurnRecorder
from sessions_app.sandbox.policy import chat_access

logger = logging.getLogger(__name__)
CLOSE_AGAIN_SECONDS = 1


async def run_turn(turn_id: int) -> None:
    """The caller has claimed it."""
    turns = Turn.objects.select_related("session__owner__account", "session__workspace", "version", "change_set")
    turn = await in_database(turns.get, pk=turn_id)
    ending = closing.STOPPED
    refs = RefWatcher(turn)
    to_check = None
    async with LeaseKeeper(turn) as lease:
        try:
            await in_thread(refs.begin)
            await lease.until_stopped(_work(TurnRecorder(turn, lease, run_turn)))
            # Before the turn ends, so that a page which watches it goes on to wait for the check.
            to_check = await in_database(attempt_checks.begin, turn.session)
            ending = closing.COMPLETED
        except* Stopped:
            ending = closing.STOPPED
        except* Refusal as refusals:
            ending = Ending(Turn.State.FAILED, str(refusals.exceptions[0]))
        except* Exception as faults:
            logger.exception("turn %s failed", turn_id)
            ending = _ending_after(faults)
        finally:
            await _close_when_possible(turn, ending, refs)
    if ending == closing.COMPLETED and titles.is_due_after(turn):
        runtime.start(titles.name_chat_after(turn))
    await in_thread(index.after_turn, turn)
    if to_check:
        await attempt_checks.run(to_check)


async def _work(recorder: TurnRecorder) -> None:
    writer = recorder.writer
    try:
        async with asyncio.TaskGroup() as group:
            upkeep = [group.create_task(writer.keep_saving()), group.create_task(writer.keep_announcing())]
            assignment = await in_database(_assignment, recorder.turn)
            if assignment.access:
                await in_database(checkouts.tell_neighbours, assignment.chat)
                await checkouts.wait_until_free(assignment.access.workspace, recorder.show)
                await recorder.record(await in_thread(between_turns.catch_up, assignment.chat))
            # It overlaps the first model request, and steps that write wait for it.
            group.create_task(recorder.tracker.take_start_snapshot())
            await _drive(assignment, recorder)
            for task in upkeep:
                task.cancel()
    finally:
        await recorder.tracker.finish()
        with suppress(Stopped):
            await writer.save_progress()


def _assignment(turn: Turn) -> Assignment:
    chat = turn.session
    only_compact = turn.kind == Turn.Kind.COMPACTION
    focus = ""
    if only_compact:
        focus = turn.entries.get(seq=turn.seq).as_note.focus
    return Assignment(
        chat=chat,
        account=chat.owner.account,
        version=turn.version,
        choice=choices.require(chat.model_key),
        access=chat_access(chat) if chat.workspace_id else None,
        only_compact=only_compact,
        compaction_focus=focus,
        # No agent has spoken yet, so a call can only be the person's.
        persons_call=turn.entries.filter(type=Entry.Type.CALL).first(),
    )


async def _drive(assignment: Assignment, recorder: TurnRecorder) -> None:
    if not assignment.only_compact:
        await recorder.record(await in_thread(briefing.before_turn, assignment.chat, assignment.version))
        await worktree_turns.set_up(assignment, recorder)
    drive = await in_thread(driver_for, assignment)
    await drive(assignment, recorder)


def _ending_after(faults: ExceptionGroup[Exception]) -> Ending:
    if outage := outages.behind(faults):
        error = f"This turn ended because {outage.in_the_past}. What it had done is recorded here. Continue to go on."
        return replace(closing.INTERRUPTED, error=error)
    if faults.subgroup(OperationalError):
        return closing.INTERRUPTED
    fault = type(faults.exceptions[0]).__name__
    return Ending(Turn.State.FAILED, f"Oda met an unexpected problem ({fault}). Its log has the details.")


async def _close_when_possible(turn: Turn, ending: Ending, refs: RefWatcher) -> None:
    """A server outlasts an outage, which its pages name meanwhile. A command or a stopping server gives up."""
    task = asyncio.current_task()
    assert task
    while True:
        try:
            return await in_thread(_close, turn, ending, refs)
        except Exception as error:
            if task.cancelling() or not turn.attended or not outages.behind(error):
                raise
        await asyncio.sleep(CLOSE_AGAIN_SECONDS)


def _close(turn: Turn, ending: Ending, refs: RefWatcher) -> None:
    if held(turn).exists():
        closing.record_changes(turn)
        worktree_turns.measure(turn.session)
        closing.close(turn, ending, refs.notes())
        checkouts.tell_neighbours(turn.session)
