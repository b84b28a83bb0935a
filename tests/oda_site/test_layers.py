import asyncio
import time

from oda_site.layers import InMemoryLayer


def test_a_member_hears_its_groups_for_as_long_as_it_stays_and_leaves_nothing_behind(monkeypatch):
    layer = InMemoryLayer()
    next_week = time.time() + 7 * 24 * 3600

    async def join_listen_and_leave():
        channel = await layer.new_channel()
        for group in ("pages", "sidebars"):
            await layer.group_add(group, channel)
        monkeypatch.setattr(time, "time", lambda: next_week)
        await layer.group_discard("sidebars", channel)
        for group in ("sidebars", "others", "pages"):
            await layer.group_send(group, {"type": group})
        heard = await layer.receive(channel)
        await layer.group_discard("pages", channel)
        return heard

    assert asyncio.run(join_listen_and_leave()) == {"type": "pages"}
    assert vars(layer) == vars(InMemoryLayer())
