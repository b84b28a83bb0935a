"""What a chat in a worktree does besides: the set-up before its first turn, and measuring its change after each."""

from dataclasses import replace

from review_app.fields import storable
from sessions_app import record
from sessions_app.agents.drivers import driver_for
from sessions_app.agents.protocol import Assignment, Recorder
from sessions_app.executors import in_database, in_thread, uninterrupted
from sessions_app.models import Entry, Mode, Session, Turn, Version, Worktree
from sessions_app.models.payloads import CallData, NoteData, NoteKind
from sessions_app.record import new_entry
from sessions_app.runner import baselines, set_up
from sessions_app.runner.stage import Stage
from sessions_app.runner.typed_commands import COMMAND_TIMEOUT_MS
from sessions_app.sandbox.policy import chat_access


class WorktreeUpkeep(Stage):
    async def before_turn(self, assignment: Assignment, recorder: Recorder) -> None:
        """Runs the set-up command. If it fails the agent sees why. If it is stopped, the next turn runs it again."""
        chat = self.chat
        if assignment.only_compact or chat.worktree is None or chat.worktree.is_set_up or chat.workspace is None:
            return
        command = chat.workspace.setup_command
        await recorder.record(await in_thread(_introduction, chat, assignment.version, command))
        if command:
            before = await in_thread(baselines.work_of, chat)
            try:
                await self._run(command, assignment, recorder)
            finally:
                await uninterrupted(in_thread(baselines.add_set_up, chat, before))
        await in_database(Worktree.objects.filter(pk=chat.worktree.pk).update, is_set_up=True)

    def before_close(self, state: Turn.State) -> list[Entry]:
        baselines.measure(self.chat)
        return []

    async def _run(self, command: str, assignment: Assignment, recorder: Recorder) -> None:
        arguments = {"command": command, "description": "Set up the worktree", "timeoutMs": COMMAND_TIMEOUT_MS}
        call = new_entry.call(CallData(tool="bash", arguments=arguments), self.turn.seq)
        note = record.note(NoteKind.WORKTREE, f"This worktree is new, so the user's set-up command runs: !{command}")
        await recorder.record([note, call])
        # It runs scripts that an agent may have written, and nobody is asked first.
        for_call = replace(assignment, persons_call=call, mode_of_call=Mode.WORKSPACE_WRITE)
        drive = await in_thread(driver_for, for_call)
        await drive(for_call, recorder)


def _introduction(chat: Session, version: Version, command: str) -> list[Entry]:
    """Return the notes on how the worktree differs from the folder, unless the chat has them."""
    assert chat.worktree
    text = storable(set_up.surroundings(chat_access(chat, Mode.READ_ONLY), chat.worktree))
    if version.path_entries().filter(type=Entry.Type.NOTE, text=text).exists():
        return []
    notes = [record.note(NoteKind.WORKTREE, text, shown=True)]
    if not command and (proposal := set_up.proposal_for(chat.worktree.folder)):
        note = record.note(
            NoteKind.SET_UP, f"No set-up command has run here. This project's would be: {proposal}", shown=True
        )
        note.data = NoteData(NoteKind.SET_UP, command=proposal).stored()
        notes.append(note)
    return notes
