"""Sorts what an agent's hooks report into turns, and closes those that no hook ends."""

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.actions.console import prompts
from sessions_app.actions.console.followed_turn import FollowedTurn, NeverEnded
from sessions_app.actions.console.run import Run
from sessions_app.actions.console.unprompted import Unprompted
from sessions_app.agents.terminal.conversation import Conversation
from sessions_app.agents.terminal.events import Called, Ended, Opened, Prompted, Rewound
from sessions_app.agents.terminal.hook_server import Heard, HookServer
from sessions_app.executors import in_database
from sessions_app.models import Entry
from sessions_app.models.payloads import MessageKind, NoteKind

NAME_CHARACTERS = 200


class Following:
    def __init__(self, run: Run, name: str, talk: Conversation, unprompted: Unprompted) -> None:
        self.unprompted: Unprompted | None = unprompted
        self._run = run
        self._name = name
        self._talk = talk
        self._turn: FollowedTurn | None = None
        self._conversation = talk.name

    @property
    def is_in_turn(self) -> bool:
        return self._turn is not None and self._turn.is_open

    async def follow(self, hooks: HookServer) -> None:
        """Returns at the None that ends the queue."""
        while heard := await hooks.heard.get():
            try:
                await self._take(heard)
            except Refusal as refusal:
                self._run.end_program(f"Oda ended the program, since it could not record its turn: {refusal}")

    async def close(self) -> None:
        """Call it once the program is gone."""
        code = self._run.exit_code
        ending: Ended = NeverEnded()
        if self._run.is_ended_by_oda:
            ending = Ended(was_cut_short=True)
        elif code:
            ending = Ended(f"{self._name} exited with code {code} before this turn ended. What it did is recorded.")
        await self._close_turn(Heard(ending))
        if self.unprompted:
            await self.unprompted.close(was_prompted=False)

    async def note(self, text: str) -> None:
        await in_database(record.append_aside, self._run.chat, [record.note(NoteKind.CONSOLE, text, shown=True)])

    async def _take(self, heard: Heard) -> None:
        match heard.event:
            case Opened(conversation):
                self._conversation = conversation[:NAME_CHARACTERS]
            case Prompted() as prompted if not (prompted.joins_turn and self.is_in_turn):
                await self._close_turn(Heard(NeverEnded()))
                await self._open_turn(heard)
            case _ if self.unprompted:
                pass
            case Rewound():
                await self.note(f"You went back in {self._name} itself. This chat keeps those turns and their cards.")
            case Ended():
                await self._close_turn(heard)
            case _ if self._turn and self._turn.is_open:
                self._turn.take(heard)
            case Called():
                await self._close_turn(Heard(Ended()))
                await self._open_turn(heard)

    async def _open_turn(self, first: Heard) -> None:
        def entries() -> list[Entry]:
            if isinstance(first.event, Prompted):
                return prompts.entries_for(self._run.chat, first.event, MessageKind.PROMPT)
            return [record.note(NoteKind.JOB, f"{self._name} went on working, and reported no prompt.", shown=True)]

        if unprompted := self.unprompted:
            self.unprompted = None
            await unprompted.close(was_prompted=True)
        turn = await in_database(self._run.open_turn, entries)
        self._talk.name = self._conversation
        self._turn = FollowedTurn(self._run, self._name, turn, self._talk, first)

    async def _close_turn(self, ending: Heard) -> None:
        if turn := self._turn:
            await turn.close(ending)
            self._turn = None
