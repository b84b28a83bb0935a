"""A chat's events, as server-sent events."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from django.http import StreamingHttpResponse

from sessions_app.executors import in_thread
from sessions_app.models import ApiToken, Version
from sessions_app.pages.json_events import EventReader, Position
from sessions_app.record import announce

MEDIA_TYPE = "text/event-stream"
REST_SECONDS = 0.05
# Proxies close a connection that stays silent, often after a minute.
KEEP_ALIVE_SECONDS = 15


def respond(token: ApiToken, version: Version, position: Position) -> StreamingHttpResponse:
    """Returns a stream that ends once no turn is running, or with the token."""
    chunks = _chunks(token, version, EventReader(version, position))
    # Without that header, nginx holds events back until its buffer is full.
    return StreamingHttpResponse(chunks, content_type=MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})


async def _chunks(token: ApiToken, version: Version, reader: EventReader) -> AsyncIterator[str]:
    allowed = ApiToken.objects.valid().filter(pk=token.pk, owner__chats=version.session_id)
    sent_at = float("-inf")
    async with announce.listening(announce.pages_of(version.session_id)) as subscription:
        while await in_thread(allowed.exists):
            events = await in_thread(reader.read)
            text = "".join(f"id: {position}\ndata: {json.dumps(event)}\n\n" for position, event in events)
            if text or time.monotonic() - sent_at > KEEP_ALIVE_SECONDS:
                sent_at = time.monotonic()
                yield text or ": waiting\n\n"
            if not reader.is_in_turn:
                return
            await _wait_for_news(subscription)


async def _wait_for_news(subscription: announce.Subscription) -> None:
    await asyncio.sleep(REST_SECONDS)
    with suppress(TimeoutError):
        async with asyncio.timeout(announce.poll_seconds()):
            # A reply's drafts are no events, and come many times a second.
            while "wake" not in await subscription.take():
                pass
