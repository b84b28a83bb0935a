"""What `oda exec` and `oda claude` share: opening turns, and watching over the program."""

import asyncio
import shlex
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress

from django.db import DatabaseError

from review_app.access import Access
from review_app.models import ChangeSet
from sessions_app import record, sandbox
from sessions_app.agents.protocol import Recorder, StepRecorder
from sessions_app.executors import in_database
from sessions_app.models import Approval, Entry, Mode, Session, Turn
from sessions_app.models.payloads import CallData
from sessions_app.record import new_entry
from sessions_app.runner import turns
from sessions_app.sandbox import uncopied
from sessions_app.sandbox.console.console import Console
from sessions_app.sandbox.policy import modes_wider_than

CHECK_SECONDS = 0.5


class Run:
    def __init__(self, chat: Session, console: Console, words: Sequence[str], say: Callable[[str], None]) -> None:
        """`say` prints a line, which only the time before the program starts allows."""
        self.chat = chat
        self.console = console
        self.words = words
        self.say = say
        self.turns: list[Turn] = []
        self.exit_code: int | None = None
        self.remarks: list[str] = []
        """For the person, once the program has exited."""
        self.process: sandbox.Process | None = None
        self.has_console = False
        self.is_ended_by_oda = False

    def holding(self) -> AbstractContextManager[None]:
        """Returns what keeps others from the chat around `run`. A turn does that by itself."""
        turns.require_not_held(self.chat, "running something else in it")
        return nullcontext()

    async def run(self) -> None:
        raise NotImplementedError

    def end_program(self, remark: str = "") -> None:
        if not self.is_ended_by_oda and remark:
            self.remarks.append(remark)
        self.is_ended_by_oda = True
        if self.process:
            self.process.terminate()

    def open_turn(self, entries: Callable[[], list[Entry]], change_set: ChangeSet | None = None) -> Turn:
        """`entries` is called with the chat locked, so that what it takes is not lost if no turn opens."""
        with record.locked(self.chat):
            turn = turns.open_on_console(self.chat, entries(), change_set, attended=self.console.is_watched)
        self.turns.append(turn)
        return turn

    def as_message(self) -> Entry:
        return record.message(f"!{shlex.join(self.words)}")

    async def begin_step(self, turn: Turn, recorder: Recorder) -> StepRecorder:
        """Begins the one step of a turn that stands for the whole run."""
        call = new_entry.call(CallData(tool="bash", arguments={"command": shlex.join(self.words)}), turn.seq)
        await recorder.record([call])
        step = recorder.step(call)
        await step.begin()
        return step

    @asynccontextmanager
    async def running(
        self, command: sandbox.Command, access: Access, on_output: Callable[[bytes], object] = lambda output: None
    ) -> AsyncIterator[sandbox.Process]:
        if access.uncopied:
            names = uncopied.in_words(access.workspace, access.uncopied)
            effect = "That is read-only, unless the workspace's settings allow changes."
            if command.backend in (None, sandbox.Backend.LANDLOCK):
                effect = "A change there cannot be undone."
            self.say(f"Oda has no safety copy of {names}. {effect}")
        self.has_console = True
        async with self.console.running(command, on_output) as self.process:
            if self.is_ended_by_oda:
                self.process.terminate()
            watching = asyncio.create_task(self._watch(access.mode))
            try:
                yield self.process
            finally:
                watching.cancel()

    async def _watch(self, mode: str) -> None:
        shown = ""
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            if self.console.is_gone:
                self.end_program()
            with suppress(DatabaseError):  # The next check tries again.
                if objection := await in_database(self._objection_to, mode):
                    self.end_program(objection)
                question = await in_database(self._question)
                if question != shown:
                    shown = question
                    self.console.alert(question and f"Oda asks on the chat's page: {question}?")

    def _objection_to(self, mode: str) -> str:
        now = Session.objects.filter(pk=self.chat.pk, owner__is_active=True).exclude(workspace=None).first()
        if now is None:
            return "Oda ended the program, since the chat or its folder was taken away."
        if mode in modes_wider_than(now.mode):
            return f"Oda ended the program, since it had wider access than {Mode(now.mode).label}, the chat's new mode."
        return ""

    def _question(self) -> str:
        waiting = Approval.objects.filter(step__turn__in=self.turns[-1:], answer="").first()
        return "".join(filter(str.isprintable, waiting.question)) if waiting else ""
