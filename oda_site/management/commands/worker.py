import asyncio
import signal
from argparse import ArgumentParser
from contextlib import suppress
from importlib import import_module
from typing import Any

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import connection

from oda_site import bootstrap
from review_app.errors import Refusal
from sessions_app import sandbox, threads
from sessions_app.actions import housekeeping, leases, runtime
from sessions_app.agent import choices
from sessions_app.management.base import OdaCommand, WrongCall


class Command(OdaCommand):
    help = "Runs turns for a team server. On SIGTERM it takes no more, and lets those that it has finish."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--turns", type=int, default=200, metavar="N", help="How many it runs at once (200).")
        parser.add_argument(
            "--drain-seconds",
            type=float,
            default=300,
            metavar="S",
            help="How long its turns and jobs get after SIGTERM, before they are stopped (300).",
        )

    def handle(self, *args: Any, turns: int, drain_seconds: float, **options: Any) -> None:
        if not settings.ODA_USE_WORKERS:
            raise WrongCall("A worker needs ODA_DATABASE_URL and ODA_REDIS_URL. Without them, `oda serve` runs turns.")
        if turns < 1:
            raise WrongCall("--turns must be at least 1.")
        bootstrap.require_migrations()
        _load_libraries()
        connection.close()
        asyncio.run(self._work(turns, drain_seconds))

    async def _work(self, turns: int, drain_seconds: float) -> None:
        from sessions_app.actions import turn_queue

        loop, told_to_stop = asyncio.get_running_loop(), asyncio.Event()
        for interruption in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(interruption, told_to_stop.set)
        runtime.attach(loop)
        await sandbox.probe()
        for chore in (housekeeping.keep_sweeping, housekeeping.keep_pruning, threads.keep_connections_fresh):
            runtime.spawn(chore)
        taking = runtime.start(turn_queue.keep_taking(turns))
        taking.add_done_callback(lambda task: told_to_stop.set())
        self._say("Waiting for turns")
        await told_to_stop.wait()

        taking.cancel()
        await asyncio.wait([taking], timeout=drain_seconds)
        told_to_stop.clear()
        self._say(f"Taking no more turns. Those running get {drain_seconds:g} seconds; a second signal stops them now.")
        with suppress(TimeoutError):
            async with asyncio.timeout(drain_seconds):
                while (turn_queue.running_here or leases.held_here) and not told_to_stop.is_set():  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
        await runtime.shut_down()
        if not taking.cancelled():
            taking.result()

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _load_libraries() -> None:
    """They take seconds, which nobody's first turn should wait for."""
    from sessions_app.agent.client import Client

    import_module("sessions_app.actions.running_turn")
    get_channel_layer()
    for choice in choices.available():
        with suppress(Refusal):  # A turn that uses this model will say what is wrong with it.
            Client(choice)
