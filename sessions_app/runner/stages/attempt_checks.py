"""Runs the workspace's check command, such as its tests, in an attempt's worktree, which it holds meanwhile."""

import asyncio
from contextlib import ExitStack, suppress

from django.utils import timezone

from review_app.errors import Refusal
from review_app.storage.checkouts import CheckoutInUse, acquired
from review_app.waiting import wait_until_async
from sessions_app import sandbox
from sessions_app.executors import in_database, in_thread, uninterrupted
from sessions_app.models import Attempt, Entry, Mode, Session, Turn
from sessions_app.record import announce
from sessions_app.runner import checkouts
from sessions_app.runner.stage import Stage
from sessions_app.runner.stages.check_runs import RunningCheck
from sessions_app.sandbox import uncopied, unproved
from sessions_app.sandbox.network import chat_network
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.policy import chat_access
from sessions_app.sandbox.secrets import ChatSecrets
from sessions_app.tools.shell import git_watch

OUTPUT_CHARACTERS = 20_000
CHECK_SECONDS = 600


class Check:
    """A check that holds its checkout, and shows as running. The caller must `run` it or `finish` it."""

    def __init__(self, attempt: Attempt, holding: ExitStack) -> None:
        self._attempt = attempt
        self._holding = holding
        self._own_row = Attempt.objects.filter(pk=attempt.pk, check_started=attempt.check_started)
        self._output = ""
        self._exit_code: int | None = None

    async def run(self) -> None:
        """Runs it to its end, unless its time is up or the person stops it."""
        command = asyncio.create_task(self._run_command())
        try:
            if not await wait_until_async(lambda: self._has_ended(command), CHECK_SECONDS):
                self._add_output(f"\nThe check was stopped after {CHECK_SECONDS / 60:g} minutes.")
        finally:
            command.cancel()
            await uninterrupted(asyncio.wait([command]))
            await uninterrupted(in_thread(self.finish))

    def finish(self) -> None:
        """Stores the outcome, and lets go of the checkout. Safe to repeat."""
        with self._holding:
            self._own_row.update(check_lease=None, check_exit_code=self._exit_code, check_output=self._output)

    async def _has_ended(self, command: "asyncio.Task[None]") -> bool:
        ended, _ = await asyncio.wait([command], timeout=announce.poll_seconds())
        return bool(ended) or not await in_database(self._own_row.exclude(check_lease=None).exists)

    async def _run_command(self) -> None:
        chat = self._attempt.chat
        hosts = HostList.of(chat)
        try:
            # Whatever the chat's mode: the agent wrote what it runs.
            access = await in_database(chat_access, chat, Mode.WORKSPACE_WRITE)
            access = await in_thread(uncopied.guarded, chat, access)
            await in_thread(unproved.require_accepted, chat.workspace, access)
            secrets = ChatSecrets(chat)
            await in_thread(secrets.refresh)
            noted = await in_thread(RunningCheck, chat, self._attempt.check_command)
            async with chat_network.linked(chat, access, hosts) as link, git_watch.while_job_runs(chat, access):
                command = await sandbox.prepare(link.access, ["bash", "-c", self._attempt.check_command])
                self._exit_code = await command.stream(self._add_output, secrets.stream())
            await in_thread(noted.end, self._exit_code)
            self._add_output(hosts.about_refused())
        except Refusal as refusal:
            self._add_output(str(refusal))

    def _add_output(self, text: str) -> None:
        self._output = (self._output + text)[-OUTPUT_CHARACTERS:]


class AttemptCheck(Stage):
    _check: Check | None = None

    def before_close(self, state: Turn.State) -> list[Entry]:
        # Before the turn ends, so that a queued message waits for the check, and an open page goes on to show it.
        if state == Turn.State.COMPLETED and self._check is None:
            self._check = begin(self.chat, after=self.turn)
        return []

    async def after_turn(self, state: Turn.State) -> None:
        if self._check:
            await self._check.run()

    async def clean_up(self) -> None:
        if self._check:
            await uninterrupted(in_thread(self._check.finish))


def begin(chat: Session, *, after: Turn | None = None) -> Check | None:
    """Starts a check, if the chat is an attempt whose workspace has one, and nothing else works in its worktree."""
    if chat.worktree is None:
        return None
    attempt = Attempt.objects.select_related("chat__workspace").filter(chat=chat).first()
    if attempt is None or attempt.chat.workspace is None or not attempt.chat.workspace.check_command:
        return None
    with suppress(CheckoutInUse), ExitStack() as holding:
        lease = holding.enter_context(acquired(chat.worktree.folder, "an attempt's check"))
        if any(turn != after for turn in checkouts.running_turns_in(lease.folder)):
            return None
        attempt.check_command = attempt.chat.workspace.check_command
        attempt.check_started = timezone.now()
        attempt.check_seq = attempt.chat.last_seq
        attempt.check_lease = lease.token
        attempt.check_exit_code = None
        attempt.check_output = ""
        attempt.save()
        return Check(attempt, holding.pop_all())
    return None


def stop(attempt: Attempt) -> None:
    """Has the attempt's check end, in whichever process it runs."""
    Attempt.objects.filter(pk=attempt.pk).update(check_lease=None)
