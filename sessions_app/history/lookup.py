"""Runs a lookup off the event loop, in such a way that Stop ends its database work too."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from django.db import connection

from review_app.errors import Refusal
from sessions_app.executors import in_thread
from sessions_app.history.reach import Reach
from sessions_app.models import Session

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


async def look_up(caller: Session, lookup: Callable[Concatenate[Reach, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    work = _Interruptible()

    def within_reach() -> T:
        return lookup(Reach.of(caller), *args, **kwargs)

    task = asyncio.ensure_future(in_thread(work.run, within_reach))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        task.cancel()
        # More than once, because an interrupt that lands just before a statement starts is lost.
        while not task.done():
            await asyncio.to_thread(work.interrupt)
            await asyncio.wait([task], timeout=0.05)
        raise
    except Refusal:
        raise
    except Exception as error:
        logger.exception("A history lookup from chat %s failed", caller.pk)
        raise Refusal("session query operation failed") from error


class _Interrupted(Exception):
    pass


class _Interruptible:
    def __init__(self) -> None:
        self._interrupted = False
        self._interrupt_statement: Callable[[], None] | None = None
        # Keeps an interrupt from reaching the connection once it has gone on to other work.
        self._lock = threading.Lock()

    def run(self, function: Callable[[], T]) -> T:
        connection.ensure_connection()
        driver = connection.connection
        if connection.vendor == "sqlite":
            self._interrupt_statement = driver.interrupt
        else:
            self._interrupt_statement = driver.cancel_safe
        try:
            with connection.execute_wrapper(self._unless_interrupted):
                return function()
        finally:
            with self._lock:
                self._interrupt_statement = None

    def interrupt(self) -> None:
        self._interrupted = True
        with self._lock, suppress(connection.Database.Error):  # type: ignore[attr-defined]
            if self._interrupt_statement:
                self._interrupt_statement()

    def _unless_interrupted(self, execute: Callable[..., Any], *statement: Any) -> Any:
        if self._interrupted:
            raise _Interrupted
        return execute(*statement)
