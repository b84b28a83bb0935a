"""What a chat in a worktree does besides: the set-up before its first turn, and measuring its change after each."""

import logging
from dataclasses import replace

from review_app.errors import Refusal
from review_app.git import worktrees
from sessions_app import record
from sessions_app.agents.drivers import driver_for
from sessions_app.agents.protocol import Assignment
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Session, Worktree
from sessions_app.models.payloads import CallData, NoteKind
from sessions_app.record import new_entry
from sessions_app.runner.turn_recorder import TurnRecorder
from sessions_app.runner.typed_commands import COMMAND_TIMEOUT_MS
from sessions_app.sandbox.git import git_in_worktree

logger = logging.getLogger(__name__)


async def set_up(assignment: Assignment, recorder: TurnRecorder) -> None:
    """If the command fails the turn goes on, and the agent sees why. If it is stopped, the next turn runs it again."""
    chat = assignment.chat
    if chat.worktree is None or chat.worktree.is_set_up or chat.workspace is None:
        return
    if command := chat.workspace.setup_command:
        arguments = {"command": command, "description": "Set up the worktree", "timeoutMs": COMMAND_TIMEOUT_MS}
        call = new_entry.call(CallData(tool="bash", arguments=arguments), recorder.turn.seq)
        note = record.note(NoteKind.WORKTREE, f"This worktree is new, so the user's set-up command runs: !{command}")
        await recorder.record([note, call])
        recorder.set_up_call = call
        running_it = replace(assignment, persons_call=call)
        drive = await in_thread(driver_for, running_it)
        await drive(running_it, recorder)
    await in_database(Worktree.objects.filter(pk=chat.worktree.pk).update, is_set_up=True)


def measure(chat: Session) -> None:
    """The caller announces the chat afterwards."""
    if chat.worktree is None:
        return
    try:
        changes = worktrees.changes(git_in_worktree(chat), chat.worktree.start_tree)
    except (Refusal, OSError) as problem:
        logger.warning("could not measure the change in %s: %s", chat.worktree.root, problem)
        return
    Worktree.objects.filter(pk=chat.worktree.pk).update(
        changed_files=len(changes),
        added=sum(change.added for change in changes),
        removed=sum(change.removed for change in changes),
    )
