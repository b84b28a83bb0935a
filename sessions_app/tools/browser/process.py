"""One chat's running browser. Between calls it waits in the pool, with its page open."""

import json
import shutil
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app import sandbox
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.models import Session
from sessions_app.models.hosts import Host
from sessions_app.sandbox.network import chat_network
from sessions_app.sandbox.network.chat_gate import ChatGate
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.network.outbound import Gate
from sessions_app.sandbox.policy import chat_access
from sessions_app.tools.browser import installation
from sessions_app.tools.error_output import ErrorOutput

DRIVER = Path(__file__).resolve().with_name("driver.py")
PYTHON = Path(sys.executable).resolve()
VIEWPORT = {"width": 1280, "height": 800}
LOOPBACK = "localhost,*.localhost,127.0.0.1,[::1]"


class PageGate:
    """Asks about a host only during a call. A page that is left open reaches just what is listed."""

    def __init__(self, chat: Session) -> None:
        self.of_call: Gate | None = None
        self._listed = HostList.of(chat)

    def admit(self, host: Host) -> Host | None:
        # A connection to one of the machine's ports may be that of any of the chat's processes.
        between_calls = ChatGate(self._listed) if host.is_local else self._listed
        return (self.of_call or between_calls).admit(host)

    def note_reached(self, host: Host) -> None:
        (self.of_call or self._listed).note_reached(host)


class BrowserProcess:
    idle_seconds: ClassVar[float] = 5 * 60
    most_idle_chats: ClassVar[int] = 4

    def __init__(self, chat: Session) -> None:
        self.access: Access | None = None
        self.profile: dict[str, Any] = {}
        """Its address, cookies and storage, as they were after the last call."""
        self._gate = PageGate(chat)
        self._chat = chat
        self._process: sandbox.Process | None = None
        self._errors = ErrorOutput()
        self._opened = AsyncExitStack()

    @property
    def is_running(self) -> bool:
        return self._process is not None and not self._process.output.at_eof()

    async def restart(self, access: Access, profile: dict[str, Any], *, or_unconfined: bool) -> None:
        await self.stop()
        self.access = access
        self.profile = profile
        scratch = Path(tempfile.mkdtemp(prefix="oda-browser-")).resolve()  # noqa: ASYNC240
        self._opened.push_async_callback(in_thread, lambda: shutil.rmtree(scratch, ignore_errors=True))
        packages = installation.find_packages() or scratch
        access = _confined(access, scratch, packages)
        link = await self._opened.enter_async_context(chat_network.linked(self._chat, access, self._gate))
        variables = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"), str(scratch))
        command = await sandbox.prepare(
            link.access,
            [str(PYTHON), "-BPS", str(DRIVER)],
            variables=variables | {"PYTHONPATH": str(packages)},
            streams=sandbox.Streams.PIPES,
            or_unconfined=or_unconfined,
        )
        self._process = await command.start(self._errors.add)
        self._opened.push_async_callback(self._process.stop)
        context = {"viewport": VIEWPORT, "storage_state": profile.get("storage")}
        if route := link.access.route:
            context["proxy"] = {"server": f"http://127.0.0.1:{route.proxy_port}", "bypass": LOOPBACK}
        self._send({"chromium": installation.find_chromium(), "context": context})

    async def ask(self, gate: Gate, url: str, actions: list[dict[str, str]]) -> dict[str, Any]:
        """Has the driver open the address and take the actions, and returns what it saw."""
        assert self._process
        self._gate.of_call = gate
        self._send({"url": url, "actions": actions})
        try:
            line = await self._process.output.readline()
        except ValueError:
            raise Refusal("The page, its storage or its pictures are too large for the browser to report.") from None
        finally:
            self._gate.of_call = None
        if not line:
            await self.stop()
            raise Refusal(f"The browser ended, and starts again with the next call. It said:\n{self._errors.text(())}")
        seen = dict(json.loads(line))
        self.profile = {"url": seen["url"], "storage": seen.pop("storage")}
        return seen

    def is_current(self) -> bool:
        with suppress(Session.DoesNotExist, Refusal):
            chat = Session.objects.get(pk=self._chat.pk, owner__is_active=True)
            return self.is_running and chat_access(chat) == self.access
        return False

    async def stop(self) -> None:
        await uninterrupted(self._opened.aclose())

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process
        with suppress(BrokenPipeError):  # Reading its answer then says why it ended.
            self._process.write(json.dumps(message).encode() + b"\n")


def _confined(access: Access, scratch: Path, packages: Path) -> Access:
    """Returns the chat's access with only the scratch folder writable, and without the workspace's variables."""
    access = replace(access, workspace=scratch, temporary=(scratch,), cache=None, roots=None, variables={})
    if access.writable is None:
        return access
    programs = (Path(sys.base_prefix).resolve(), packages, DRIVER)
    return replace(access, writable=(scratch,), readable=(*access.readable, *programs))
