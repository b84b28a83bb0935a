import asyncio
from contextlib import suppress

from channels.layers import get_channel_layer


def test_a_turn_ends_although_the_layer_drops_a_cancellation(chat, model, monkeypatch):
    async def send_as_redis_may(group, message):
        if message["type"] == "draft":
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()

    monkeypatch.setattr(get_channel_layer(), "group_send", send_as_redis_may)
    monkeypatch.setattr("sessions_app.record.announce.POLL_SECONDS", 600)
    model.will_say("Some ", "words")
    assert chat.send("Talk").state == "completed"
