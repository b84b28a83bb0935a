"""Decides on a terminal's connections. A host that is not listed asks in the terminal's tab, while it waits."""

import asyncio
import time
from concurrent.futures import CancelledError
from contextlib import suppress

from review_app.waiting import wait_until_async
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Account, Terminal
from sessions_app.models.hosts import Host, hosts_in
from sessions_app.record import announce
from sessions_app.runner.leases import held
from sessions_app.sandbox.network import own_services
from sessions_app.sandbox.network.listed import HostList

ANSWER_SECONDS = 120
# A program's retries share one answer.
REFUSED_FOR_SECONDS = 30


class TerminalGate:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._list = HostList.of(terminal.session)
        self._loop = asyncio.get_running_loop()
        self._one_question = asyncio.Lock()
        self._refused_until: dict[Host, float] = {}

    def admit(self, host: Host) -> Host | None:
        with suppress(CancelledError, RuntimeError):  # Oda is shutting down.
            return asyncio.run_coroutine_threadsafe(self._decide(host), self._loop).result()
        return None

    def note_reached(self, host: Host) -> None:
        """There is no row to name it on."""

    async def _decide(self, host: Host) -> Host | None:
        async with self._one_question:
            entry = await in_thread(self._entry_for, host)
            if entry or time.monotonic() < self._refused_until.get(host.as_listed, 0):
                return entry
            if await in_thread(self._ask, host):
                await wait_until_async(lambda: in_database(self._is_answered), ANSWER_SECONDS)
                await in_database(self._show_question, "")
                entry = await in_thread(self._entry_for, host)
            if entry is None:
                self._refused_until[host.as_listed] = time.monotonic() + REFUSED_FOR_SECONDS
            return entry

    def _entry_for(self, host: Host) -> Host | None:
        allowed = held(self._terminal).values_list("allowed_hosts", flat=True).first() or []
        return host.first_cover(hosts_in(allowed)) or self._list.entry_for(host)

    def _ask(self, host: Host) -> bool:
        if own_services.includes(host) or not Account.of(self._terminal.session.owner).is_trusted:
            return False
        self._show_question(str(host.as_listed))
        return True

    def _is_answered(self) -> bool:
        return not held(self._terminal).exclude(asks_about="").exists()

    def _show_question(self, host: str) -> None:
        held(self._terminal).update(asks_about=host)
        announce.changed(self._terminal.session)
