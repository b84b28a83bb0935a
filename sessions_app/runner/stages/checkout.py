"""Makes a turn wait while its checkout is held, and tells the other chats there when it starts and ends."""

from pathlib import Path

from review_app.errors import Refusal
from review_app.restoring import restore
from review_app.storage.checkouts import held_for
from review_app.waiting import wait_until_async
from sessions_app.agents.protocol import Assignment, Recorder
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Turn
from sessions_app.models.payloads import Draft
from sessions_app.record import announce
from sessions_app.runner import between_turns, checkouts
from sessions_app.runner.stage import Stage


class WaitForCheckout(Stage):
    async def before_turn(self, assignment: Assignment, recorder: Recorder) -> None:
        if assignment.access:
            await in_database(self._tell_neighbours)
            await _wait_until_free(assignment.access.workspace, recorder)
            await recorder.record(await in_thread(between_turns.catch_up, self.chat))
        elif self.turn.change_set:
            raise Refusal("This chat's folder was taken away before the turn could start. Ask an administrator.")

    async def after_turn(self, state: Turn.State) -> None:
        await in_database(self._tell_neighbours)

    def _tell_neighbours(self) -> None:
        for other in checkouts.neighbours(self.chat):
            announce.changed(other)


async def _wait_until_free(folder: Path, recorder: Recorder) -> None:
    purpose = await in_database(held_for, folder)
    if not purpose:
        return
    recorder.show(Draft(status=f"Waiting for {purpose} in this folder to finish…"))
    await wait_until_async(lambda: in_database(lambda: not held_for(folder)))
    # If the holder died, the model must be told what its restore really did.
    await in_thread(restore.finish_abandoned)
    recorder.show(Draft())
