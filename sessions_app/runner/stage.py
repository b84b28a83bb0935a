"""What a stage is: a feature that acts before and after a turn, or its tools."""

from typing import Any

from sessions_app.agents.protocol import Assignment, Recorder, StepRecorder
from sessions_app.models import Entry, Turn
from sessions_app.tools.base import Result, Tool


class Stage:
    """One is made for each turn. It overrides the hooks that it needs, which are called in this order."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.chat = turn.session

    async def before_turn(self, assignment: Assignment, recorder: Recorder) -> None:
        """Runs before the driver. A Refusal fails the turn, and Stop cancels it."""

    async def before_tool(self, step: StepRecorder, tool: Tool[Any]) -> None:
        """Runs before each of Oda's own tools. A Refusal fails the step."""

    async def after_tool(self, step: StepRecorder, result: Result) -> Result:
        """Returns the result to record. It gets every step's, failures and another agent's too."""
        return result

    def before_close(self, state: Turn.State) -> list[Entry]:
        """Returns notes for the turn's end. It runs on a thread once the card is made, however the turn ended.

        A failure is logged, and the turn closes all the same. After an outage it may be called again.
        """
        return []

    async def after_turn(self, state: Turn.State) -> None:
        """Runs once the turn is closed, unless Oda is shutting down. A failure is logged."""

    async def clean_up(self) -> None:
        """Lets go of whatever the stage holds. It always runs."""
