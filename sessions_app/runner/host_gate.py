"""Decides on the connections that one step makes. A host that is not listed asks, while its connection waits."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress

from review_app.errors import Refusal
from sessions_app.executors import in_database, in_thread, uninterrupted
from sessions_app.models import Account, Approval, Step
from sessions_app.models.hosts import Host
from sessions_app.models.payloads import StepHosts
from sessions_app.models.rules import Rule, RuleKind, stored_rules
from sessions_app.record import announce
from sessions_app.runner import capacity
from sessions_app.runner.modes import ModeAtStart
from sessions_app.sandbox.network import own_services
from sessions_app.sandbox.network.listed import HostList, refusal_line

MOST_NAMED = 50
MOST_QUESTIONS = 20
NOBODY_TO_ASK = "It is not listed, and nobody can be asked here. Go on without it, and tell the user."
NOT_FOR_THIS_ACCOUNT = "Only an administrator can list it for this account."
ODAS_OWN = "It is one of Oda's own services."
TOO_MANY = f"This step has already asked about {MOST_QUESTIONS} hosts."
UNANSWERED = "It is not listed, and the step ended before the user had answered."
REJECTED = "The user did not allow it."
ALLOWED_LATE = "The user allowed it only after the command had given up. Run the command again."


class StepGate:
    """The gate of one step. It is made on the event loop, and the proxy calls it from its own threads."""

    def __init__(self, step: Step, allowed_late: list[Host]) -> None:
        """`allowed_late` is the turn's: hosts that were allowed once, when their command had already failed."""
        self._step = step
        self._chat = step.turn.session
        self._list = HostList.of(self._chat)
        self._mode_at_start = ModeAtStart(self._chat)
        self._objection = ""
        self._loop = asyncio.get_running_loop()
        self._allowed_late = allowed_late
        self._admitted: dict[Host, Host] = {}
        self._questions: dict[Host, asyncio.Task[bool]] = {}
        self._one_look_up = asyncio.Lock()
        self._one_question = asyncio.Lock()
        self._time_limit: asyncio.Timeout | None = None
        self._is_closed = False
        self._reached: list[str] = []
        self._refused: list[str] = []
        self._reasons: dict[str, str] = {}
        """By host, for those that the step's result has yet to name."""
        self._saving = threading.Lock()

    @property
    def is_of_job(self) -> bool:
        return self._step.job_id is not None

    def admit(self, host: Host) -> Host | None:
        if entry := self._admitted.get(host):
            return entry
        with suppress(CancelledError, RuntimeError):  # Oda is shutting down.
            return asyncio.run_coroutine_threadsafe(self.decide(host), self._loop).result()
        return None

    def note_reached(self, host: Host) -> None:
        self._save(self._reached, host.as_listed)

    async def decide(self, host: Host) -> Host | None:
        """Returns the entry or the answer that covers the host. A program's retries share one question."""
        subject = host.as_listed
        entry = await self._look_up(host)
        if entry is None and not self._is_closed:
            if subject not in self._questions:
                self._questions[subject] = asyncio.create_task(self._ask(host, len(self._questions)))
            question = self._questions[subject]
            await asyncio.wait([question])
            if not question.cancelled() and question.result():
                entry = subject
        if entry:
            self._admitted[host] = entry
        return entry

    @asynccontextmanager
    async def time_limit(self, seconds: float) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, but its clock stands still while a question waits."""
        try:
            async with asyncio.timeout(seconds) as self._time_limit:
                yield
        except TimeoutError:
            if not self._objection:
                raise
        finally:
            self._time_limit = None
        if self._objection:
            raise Refusal(self._objection)

    async def wait_for_answers(self) -> None:
        """For a command that has failed, perhaps for want of an answer. One that allows holds for the whole turn."""
        for subject, question in list(self._questions.items()):
            if not question.done() and await asyncio.shield(question):
                self._allowed_late.append(subject)
                self._reasons[str(subject)] = ALLOWED_LATE

    async def close(self) -> None:
        """Takes back the questions that are still open."""
        self._is_closed = True
        waiting = [question for question in self._questions.values() if question.cancel()]
        if waiting:
            await uninterrupted(asyncio.wait(waiting))

    def take_refusals(self) -> list[str]:
        """Returns lines for the step's result, on the hosts that have been refused since the last call."""
        by_reason: dict[str, list[str]] = {}
        for host, reason in self._reasons.items():
            by_reason.setdefault(reason, []).append(host)
        self._reasons = {}
        return [line for reason, hosts in by_reason.items() for line in (refusal_line(hosts[:MOST_NAMED]), reason)]

    async def _look_up(self, host: Host) -> Host | None:
        # One at a time, since a program may open dozens of connections, and each would hold one of Oda's threads.
        async with self._one_look_up:
            entry = self._admitted.get(host) or host.first_cover(self._allowed_late)
            return entry or await in_thread(self._list.entry_for, host)

    async def _ask(self, host: Host, number: int) -> bool:
        reason = UNANSWERED
        try:
            reason = await in_thread(self._why_nobody_is_asked, host, number) or await self._get_answer(host)
        finally:
            if reason and not self._objection:
                self._reasons[str(host.as_listed)] = reason
                await uninterrupted(in_database(self._save, self._refused, host.as_listed))
        return not reason

    def _why_nobody_is_asked(self, host: Host, number: int) -> str:
        if own_services.includes(host):
            return ODAS_OWN
        if not Account.of(self._chat.owner).is_trusted:
            return NOT_FOR_THIS_ACCOUNT
        if not self._step.turn.attended:
            return NOBODY_TO_ASK
        return TOO_MANY if number >= MOST_QUESTIONS else ""

    async def _get_answer(self, host: Host) -> str:
        """Returns why the host is refused, or "" if the person allows it."""
        async with self._one_question:
            with self._clock_stopped():
                if await in_thread(self._list.entry_for, host):
                    return ""
                approval = await uninterrupted(in_database(self._open_approval, host.as_listed))
                try:
                    await self._wait_for(approval)
                finally:
                    await uninterrupted(in_database(self._close_approval, approval))
            await self._end_step_if_narrowed()
        if approval.allows:
            return ""
        return f"{REJECTED} Instead, the user asked: {approval.instructions}" if approval.instructions else REJECTED

    async def _end_step_if_narrowed(self) -> None:
        """Ends a command that any answer would let go on, with more access than the chat has now."""
        objection = await in_database(self._mode_at_start.objection)
        if objection and self._time_limit and not self._time_limit.expired():
            self._objection = objection
            self._time_limit.reschedule(0)
            await asyncio.Future()  # Its connection waits until `close`, by when the command is gone.

    async def _wait_for(self, approval: Approval) -> None:
        # A job's turn goes on working meanwhile, or has ended.
        with nullcontext() if self.is_of_job else capacity.waiting_for_an_answer(self._step.turn_id):
            async with announce.listening(announce.runners_of(self._chat.pk)) as subscription:
                while not approval.answer:
                    await subscription.take()
                    await in_database(approval.refresh_from_db, fields=["answer", "instructions"])

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        limit = self._time_limit
        if limit is None or limit.expired():
            yield
            return
        seconds_left = (limit.when() or 0) - self._loop.time()
        limit.reschedule(None)
        try:
            yield
        finally:
            if limit is self._time_limit:
                limit.reschedule(self._loop.time() + seconds_left)

    def _open_approval(self, subject: Host) -> Approval:
        question = f"connect to {subject}"
        if subject.is_local:
            question += ", a service on this machine"
        rules = stored_rules([Rule(RuleKind.HOST, str(subject))])
        # It counts as heard from the start, since its step is already running.
        approval = Approval.objects.create(step_id=self._step.pk, question=question, offered=rules, heard=True)
        announce.changed(self._chat)
        return approval

    def _close_approval(self, approval: Approval) -> None:
        Approval.objects.filter(pk=approval.pk, answer="").update(answer=Approval.Answer.CANCEL)
        announce.changed(self._chat)

    def _save(self, hosts: list[str], host: Host) -> None:
        with self._saving:
            if str(host) not in hosts and len(hosts) < MOST_NAMED:
                hosts.append(str(host))
                self._step.hosts = StepHosts(list(self._reached), list(self._refused))
                Step.objects.filter(pk=self._step.pk).update(hosts=self._step.hosts)
