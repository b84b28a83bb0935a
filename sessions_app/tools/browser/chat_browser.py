"""Gets a chat's browser ready for a call, and keeps its profile for the next one."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID
from weakref import WeakValueDictionary

from sessions_app.executors import in_thread
from sessions_app.sandbox import pool
from sessions_app.tools.base import TurnContext
from sessions_app.tools.browser.process import BrowserProcess
from sessions_app.tools.shell.bash import ask_about_sandbox

SECONDS = 90
SCHEMES = ("http://", "https://", "file://")

# Code can make several calls at once, and a chat has one page.
_locks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()


async def visit(context: TurnContext, url: str, actions: list[dict[str, str]]) -> dict[str, Any]:
    """Returns what the driver saw. Raises TimeoutError if that takes too long."""
    or_unconfined = await ask_about_sandbox(context, context.access, "a browser", writes_to_workspace=False)
    chat = context.chat
    # In the data folder no sandbox can read it, every worker finds it, and it goes with the chat.
    file = chat.results_folder / "browser.json"
    async with _locks.setdefault(chat.pk, asyncio.Lock()), context.gate.time_limit(SECONDS):
        profile = await in_thread(_read_profile, file)
        browser = await pool.take(chat.pk, BrowserProcess) or BrowserProcess(chat)
        try:
            # Another worker's browser may have served the chat since.
            if not (browser.is_running and browser.access == context.access and browser.profile == profile):
                await browser.restart(context.access, profile, or_unconfined=or_unconfined)
                if not url and profile.get("url", "").startswith(SCHEMES):
                    url = profile["url"]
            seen = await browser.ask(context.gate, url, actions)
            await in_thread(_save_profile, file, browser.profile)
        except BaseException:
            await browser.stop()
            raise
        pool.put(chat.pk, browser)
    return seen


def _read_profile(file: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads(file.read_bytes()))
    return {}


def _save_profile(file: Path, profile: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(json.dumps(profile))
