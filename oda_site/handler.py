"""Answers HTTP requests. tests/oda_site/test_handler.py pins what this assumes of Django's handler."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import IO, Any

from asgiref.sync import SyncToAsync, sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.db import connections
from django.http import HttpRequest, HttpResponseBase

from sessions_app import executors

SPOOLED_BODY = "oda.spooled_body"
"""The key in a scope under which `oda serve` hands over a body that it has kept in a file."""
PAGES_AT_ONCE = 3
SLOW_AFTER_SECONDS = 0.15
SLOW_PAGES_AT_ONCE = 8
STUCK_AFTER_SECONDS = 3
# Django gives each request a new thread, and so a new SQLite connection, which must read the whole schema.
_request_threads = ThreadPoolExecutor(200, thread_name_prefix="oda-request")


class Turnstile:
    """Lets a few in at a time. One that turns out to be slow goes on, but no longer holds up the others."""

    def __init__(self, places: int, slow_after: float) -> None:
        self._places = asyncio.Semaphore(places)
        self._slow_after = slow_after

    @asynccontextmanager
    async def entered(self) -> AsyncIterator[None]:
        await self._places.acquire()
        holding = asyncio.create_task(asyncio.sleep(self._slow_after))
        holding.add_done_callback(lambda task: self._places.release())
        try:
            yield
        finally:
            holding.cancel()


class PageHandler(ASGIHandler):
    """Gives a request to its thread once. Django's own handler goes back to the busy event loop at each middleware."""

    def __init__(self) -> None:
        super().__init__()
        # A rush of pages waits here, which leaves connections and time for sockets, and for Send, Stop and approvals.
        self._turnstile = Turnstile(PAGES_AT_ONCE, SLOW_AFTER_SECONDS)
        # On an overloaded machine every page is slow, and together they would take all of the database's connections.
        self._outer_turnstile = Turnstile(SLOW_PAGES_AT_ONCE, STUCK_AFTER_SECONDS)

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    def create_request(self, scope: Mapping[str, Any], body_file: IO[bytes]) -> Any:
        return super().create_request(scope, scope.get(SPOOLED_BODY, body_file))

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        respond = sync_to_async(self._respond, thread_sensitive=False, executor=_request_threads)
        if request.method != "GET" or request.path_info == "/health/":
            return await respond(request)
        async with self._outer_turnstile.entered(), self._turnstile.entered():
            response = await respond(request)
        if getattr(response, "is_async", False):
            await _release_thread()
        return response

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self.get_response(request)
        finally:
            executors.release_connection()


async def _release_thread() -> None:
    """Ends the request's thread and its database connection, which Django would keep for as long as a stream lasts."""
    await sync_to_async(connections.close_all)()
    SyncToAsync.context_to_thread_executor.pop(SyncToAsync.thread_sensitive_context.get()).shutdown(wait=False)
