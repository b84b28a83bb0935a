"""Takes back what a background job does to git's hooks and config, while it runs, and says so in the chat."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from review_app.access import Access
from sessions_app import record
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.models import Session
from sessions_app.models.payloads import NoteKind
from sessions_app.sandbox.git_settings import GitGuard

CHECK_SECONDS = 1


@asynccontextmanager
async def while_job_runs(chat: Session, access: Access, name: str = "a background job") -> AsyncIterator[None]:
    guard = await in_thread(GitGuard, chat.owner_id, access)

    async def keep_checking() -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            await in_thread(_check, chat, guard, name)

    checking = asyncio.create_task(keep_checking())
    try:
        yield
    finally:
        checking.cancel()
        await uninterrupted(asyncio.wait([checking]))
        await uninterrupted(in_thread(_check, chat, guard, name))


def _check(chat: Session, guard: GitGuard, name: str) -> None:
    if said := guard.take_back():
        record.append_aside(chat, [record.note(NoteKind.GIT, f"While {name} ran: {said}", shown=True)])
