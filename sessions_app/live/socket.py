"""One socket a page. It only sends: everything that a person does is a POST."""

import asyncio
import logging
import time
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qs

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session as SignIn
from django.db import DatabaseError
from django.db.models import Exists
from django.http.request import split_domain_port, validate_host
from django.template.loader import render_to_string
from django.utils import timezone

from sessions_app.actions import announce, runtime, workspaces
from sessions_app.live import sidebar
from sessions_app.live.follower import Follower, Patch
from sessions_app.models import Session, Version
from sessions_app.threads import in_drawing

logger = logging.getLogger(__name__)
SIGNED_OUT, RECONNECT = 4401, 4000
SIDEBAR_POLLS = 3
OPEN_FOR = timedelta(seconds=60)
# While steps come faster than they can be drawn, drawing takes at most a quarter of the time.
REST_AFTER_DRAWING = 3


class PageSocket(AsyncJsonWebsocketConsumer):
    channel_layer_alias = "none: it listens through announce.Inbox, which survives a broken layer"
    follower: Follower | None = None
    tasks: tuple[asyncio.Task[None], ...] = ()

    async def connect(self) -> None:
        scope: Any = self.scope
        self.user, route = scope["user"], scope["url_route"]["kwargs"]
        if not (self.user.is_authenticated and _is_same_origin(dict(scope["headers"]))):
            await self.close()
            return
        if route:
            self.follower = await in_drawing(self._find_chat, route, parse_qs(scope["query_string"].decode()))
            if self.follower is None:
                await self.close()
                return
        await self.accept()
        followers = [self._follow_sidebar(), *([self._follow_chat(self.follower)] if self.follower else [])]
        self.tasks = tuple(asyncio.create_task(self._or_reconnect(follow)) for follow in followers)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        await self.close()

    async def disconnect(self, code: int) -> None:
        for task in self.tasks:
            task.cancel()
        if self.follower:
            await in_drawing(self._mark_open, timedelta())

    def _find_chat(self, route: dict[str, Any], query: dict[str, list[str]]) -> Follower | None:
        versions = Version.objects.select_related("session__workspace", "session__owner__account")
        version = versions.filter(session=route["chat_id"], number=route["number"], session__owner=self.user.pk).first()
        since = query.get("since", [""])[-1]
        return Follower(version, int(since) if since.isdecimal() else 0) if version else None

    async def _or_reconnect(self, follow: Any) -> None:
        try:
            await follow
        except Exception as error:
            logger.log(
                logging.INFO if isinstance(error, DatabaseError) else logging.ERROR, "a socket failed", exc_info=True
            )
            await self.close(RECONNECT)

    async def _follow_chat(self, follower: Follower) -> None:
        runtime.spawn(workspaces.warm, follower.chat)
        async with announce.listening(announce.pages_of(follower.chat.pk)) as inbox:
            due = rested = time.monotonic()
            while True:
                news = await inbox.take(max(0, due - time.monotonic()))
                if draft := news.get("draft"):
                    await self._send(follower.streamed(draft["turn"], draft["draft"]))
                if snapshot := news.get("snapshot"):
                    await self._send([{"html": render_to_string("chat/around.html#snapshot", snapshot)}])
                if "wake" in news:
                    due = min(due, rested)
                if (started := time.monotonic()) >= due:
                    await self._send(await in_drawing(follower.catch_up))
                    now = time.monotonic()
                    due = now + announce.poll_seconds()
                    rested = min(due, now + REST_AFTER_DRAWING * (now - started))

    async def _follow_sidebar(self) -> None:
        shown, marked = None, 0.0
        async with announce.listening(announce.sidebars_of(self.user.pk)) as inbox:
            while await in_drawing(self._is_signed_in):
                if self.follower and time.monotonic() - marked > OPEN_FOR.seconds / 2:
                    await in_drawing(self._mark_open, OPEN_FOR)
                    marked = time.monotonic()
                if (groups := await in_drawing(sidebar.groups, self.user.pk)) != shown:
                    shown = groups
                    await self._send(
                        [{"html": await in_drawing(render_to_string, "sidebar/chats.html", {"groups": groups})}]
                    )
                await asyncio.sleep(0.1)
                await inbox.take(SIDEBAR_POLLS * announce.poll_seconds())
        await self.close(SIGNED_OUT)

    def _is_signed_in(self) -> bool:
        scope: Any = self.scope
        sign_in = SignIn.objects.filter(pk=scope["session"].session_key)
        return User.objects.filter(
            Exists(sign_in), pk=self.user.pk, is_active=True, password=self.user.password
        ).exists()

    def _mark_open(self, duration: timedelta) -> None:
        assert self.follower
        Session.objects.filter(pk=self.follower.chat.pk).update(open_until=timezone.now() + duration)

    async def _send(self, patches: list[Patch]) -> None:
        if patches:
            await self.send_json(patches)


def _is_same_origin(headers: dict[bytes, bytes]) -> bool:
    """Ports count: on loopback, another port is another program, perhaps one that the agent wrote."""
    origin, host = (headers.get(name, b"").decode("latin-1") for name in (b"origin", b"host"))
    expected = f"{settings.PUBLIC.scheme}://{settings.PUBLIC.netloc}" if settings.ODA_PUBLIC_URL else f"http://{host}"
    return origin == expected and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
