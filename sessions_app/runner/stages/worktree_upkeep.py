"""What a chat in a worktree does besides: the set-up before its first turn, and measuring its change after each."""

import logging
from dataclasses import replace

from review_app.errors import Refusal
from review_app.git import worktrees
from sessions_app import record
from sessions_app.agents.drivers import driver_for
from sessions_app.agents.protocol import Assignment, Recorder
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Entry, Mode, Session, Turn, Worktree
from sessions_app.models.payloads import CallData, NoteKind
from sessions_app.record import new_entry
from sessions_app.runner.stage import Stage
from sessions_app.runner.typed_commands import COMMAND_TIMEOUT_MS
from sessions_app.sandbox.git import git_in_worktree

logger = logging.getLogger(__name__)


class WorktreeUpkeep(Stage):
    async def before_turn(self, assignment: Assignment, recorder: Recorder) -> None:
        """Runs the set-up command. If it fails the agent sees why. If it is stopped, the next turn runs it again."""
        chat = self.chat
        if assignment.only_compact or chat.worktree is None or chat.worktree.is_set_up or chat.workspace is None:
            return
        if command := chat.workspace.setup_command:
            await self._run(command, assignment, recorder)
        await in_database(Worktree.objects.filter(pk=chat.worktree.pk).update, is_set_up=True)

    def before_close(self, state: Turn.State) -> list[Entry]:
        measure(self.chat)
        return []

    async def _run(self, command: str, assignment: Assignment, recorder: Recorder) -> None:
        arguments = {"command": command, "description": "Set up the worktree", "timeoutMs": COMMAND_TIMEOUT_MS}
        call = new_entry.call(CallData(tool="bash", arguments=arguments), self.turn.seq)
        note = record.note(NoteKind.WORKTREE, f"This worktree is new, so the user's set-up command runs: !{command}")
        await recorder.record([note, call])
        # It runs scripts that an agent may have written, and nobody is asked first.
        set_up = replace(assignment, persons_call=call, mode_of_call=Mode.WORKSPACE_WRITE)
        drive = await in_thread(driver_for, set_up)
        await drive(set_up, recorder)


def measure(chat: Session) -> None:
    """Stores the size of the worktree's change, for the sidebar. The caller announces the chat afterwards."""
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
