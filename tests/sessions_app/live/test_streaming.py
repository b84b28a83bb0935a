import asyncio
import json
import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.live.streaming import DraftFollower
from sessions_app.models.payloads import Draft
from sessions_app.pages import markdown

BLOCKS = ["", "", "text 🙂", "# Head", "> quote", "```", "    code", "===", "| a |", "|---|", "| a | b |\n|--:|---|"]
ITEMS = ["- item", "- [x] task", "  more", "  - inner", "* other", "1. one", "2. two", "| c | d |"]
SAMPLES = {
    "table": "| Item | Price |\n|---|--:|\n" + "| green tea | 4.20 |\n" * 150,
    "list": "- one more thing to do\n" * 150,
    "loose list": "1. one more thing to do\n\n" * 150,
}


class Page:
    """Applies patches as static/js/patches.js does."""

    def __init__(self):
        self.follower = DraftFollower(1, Draft())
        self.blocks = []
        self.last_html = ""

    async def follow(self, draft):
        self.follower.take(1, draft)
        for patch in await self.follower.patches():
            if "abandon" in patch:
                self.blocks = []
                continue
            reused = self.last_html.encode("utf-16-le")[: 2 * patch["reuse"]].decode("utf-16-le")
            self.last_html = reused + patch["html"]
            self.blocks = self.blocks[: patch["keep"]] + blocks_of(self.last_html)


def blocks_of(html):
    blocks = BeautifulSoup(html, "html.parser").find_all(recursive=False)
    return [re.sub(r"\n(?=<)", "", str(block)) for block in blocks]


def drafts_of(text, piece):
    return [Draft(text[:end], reply=1, number=end) for end in range(piece, len(text) + piece, piece)]


def bytes_sent(drafts, pages=1):
    async def stream():
        followers = [DraftFollower(1, Draft()) for _ in range(pages)]
        sent = 0
        for draft in drafts:
            for follower in followers:
                follower.take(1, draft)
                sent += len(json.dumps(await follower.patches()))
        return sent / pages

    return asyncio.run(stream())


@settings(max_examples=60)
@given(st.lists(st.sampled_from(BLOCKS + ITEMS), max_size=14), st.integers(1, 9), st.sampled_from(["\n", "\r\n"]))
def test_a_streamed_answer_ends_up_as_if_it_had_come_whole(lines, piece, line_ending):
    text = "\n".join(lines).replace("\n", line_ending)

    async def stream():
        keeps_up, skips = Page(), Page()
        for index, draft in enumerate(drafts_of(text, piece)):
            await keeps_up.follow(draft)
            if index % 5 == 0 or draft.text == text:
                await skips.follow(draft)
        return keeps_up.blocks, skips.blocks

    whole = blocks_of(markdown.render(text))
    assert asyncio.run(stream()) == (whole, whole)


@pytest.mark.parametrize("between", [[], [Draft(reply=1, number=2)]], ids=["at once", "after a blank draft"])
def test_a_reply_that_starts_again_leaves_nothing_of_its_first_try(between):
    async def stream():
        page = Page()
        for draft in [Draft("One\n\nTwo\n\nThree\n", reply=1, number=1), *between, Draft("New", reply=1, number=3)]:
            await page.follow(draft)
        return page.blocks

    assert asyncio.run(stream()) == ["<p>New</p>"]


@pytest.mark.parametrize("text", SAMPLES.values(), ids=SAMPLES)
def test_a_table_or_list_is_parsed_a_few_lines_at_a_time_and_once_for_all_pages(text, monkeypatch):
    parsed = []
    parse = markdown.parse
    monkeypatch.setattr(markdown, "parse", lambda source: parsed.append(source) or parse(source))
    drafts = drafts_of(text, 20)
    assert bytes_sent(drafts, pages=3) < 250 * len(drafts)
    assert len(parsed) == len(drafts)
    assert max(len(source) for source in parsed) < 120


def test_code_and_reasoning_are_not_sent_again_for_each_token():
    code = drafts_of("```py\n" + "total += price\n" * 200, 20)
    reasoning = [Draft(reasoning=draft.text, reply=1, number=draft.number) for draft in code]
    assert bytes_sent(code) < 250 * len(code)
    assert bytes_sent(reasoning) < 100 * len(code)
