"""A reply on its way to the open pages. It needs no database, and is rendered once however many pages follow it."""

import asyncio
import time
from dataclasses import replace
from weakref import WeakValueDictionary

from django.template.loader import render_to_string

from sessions_app.executors import in_drawing
from sessions_app.live.drawing import Patch
from sessions_app.models import Session, Turn
from sessions_app.models.payloads import Draft
from sessions_app.pages.incremental_markdown import GrowingText, Rendering
from sessions_app.pages.viewer import Viewer
from sessions_app.sandbox.secrets import mask_for_others

# A block that is slow to render, such as a very long quotation, takes at most a quarter of a core.
REST_AFTER_RENDERING = 3
# The event loop cannot sleep for less, and prose must not wait.
SHORTEST_REST_SECONDS = 0.002


class SharedReply:
    """The newest rendering of one reply, for all the pages that this process serves."""

    def __init__(self) -> None:
        self._draft = Draft()
        self._text = GrowingText()
        self._rendering = Rendering()
        self._rested_at = 0.0
        self._one_at_a_time = asyncio.Lock()

    async def rendering_of(self, draft: Draft) -> Rendering:
        """Renders the draft, or returns a later one's rendering if another page has asked for that."""
        if self._can_render_at_once(draft):
            # Going to a thread and back would take longer than the rendering.
            self._render(draft)
            return self._rendering
        # A page that closes must not let the next one in while the thread is still at work.
        return await asyncio.shield(self._rendering_of(draft))

    def _can_render_at_once(self, draft: Draft) -> bool:
        is_free = not self._one_at_a_time.locked() and self._rested_at - time.monotonic() <= SHORTEST_REST_SECONDS
        goes_on = draft.number > self._draft.number > 0 and draft.text.startswith(self._draft.text)
        return is_free and goes_on and self._text.is_quick_to_render(draft.text)

    async def _rendering_of(self, draft: Draft) -> Rendering:
        async with self._one_at_a_time:
            if draft.number > self._draft.number:
                rest = self._rested_at - time.monotonic()
                if rest > SHORTEST_REST_SECONDS:
                    await asyncio.sleep(rest)
                await asyncio.to_thread(self._render, draft)
            return self._rendering

    def _render(self, draft: Draft) -> None:
        started = time.thread_time()
        if not draft.text.startswith(self._draft.text):
            self._text = GrowingText()
        self._rendering = self._text.render(draft.text)
        self._draft = draft
        self._rested_at = time.monotonic() + REST_AFTER_RENDERING * (time.thread_time() - started)


_replies: WeakValueDictionary[tuple[str, bool], SharedReply] = WeakValueDictionary()
"""By the id of its element, and whether it is masked. A reply is forgotten with the last page that follows it."""


class DraftFollower:
    """Works out what one page lacks of a running turn's draft: its status, its reasoning and its text."""

    def __init__(self, turn_id: int, draft: Draft, viewer: Viewer | None = None) -> None:
        self._reviewed_chat = viewer.chat if viewer and not viewer.is_owner else None
        self.turn_id = turn_id
        self.draft = draft
        self._sent = Draft()
        self._text: TextFollower | None = None

    def take(self, turn_id: int, draft: Draft) -> None:
        """Keeps the draft if it is the newest. Drafts come both by announcement and from the turn's row."""
        if turn_id == self.turn_id and draft.number > self.draft.number:
            self.draft = draft

    async def patches(self) -> list[Patch]:
        draft = self.draft
        if self._reviewed_chat and (draft.text or draft.reasoning):
            draft = await in_drawing(_for_reviewers, draft, self._reviewed_chat)
        patches: list[Patch] = []
        if (draft.status, draft.retry_at) != (self._sent.status, self._sent.retry_at):
            patches.append(status_patch(self.turn_id, draft))
        if draft.reasoning and draft.reasoning != self._sent.reasoning:
            reused, added = _difference(self._sent.reasoning, draft.reasoning)
            patches.append({"reasoning": added, "reuse": reused})
        if (draft.reply, draft.text) != (self._sent.reply, self._sent.text):
            patches += await self._text_patches(draft)
        self._sent = draft
        return patches

    async def _text_patches(self, draft: Draft) -> list[Patch]:
        element = f"reply-{self.turn_id}-{draft.reply}"
        if self._text and self._text.element != element:
            self._text = None
        if draft.text.strip():
            into = f"turn-{self.turn_id}-body"
            self._text = self._text or TextFollower(element, into, is_masked=self._reviewed_chat is not None)
            return [await self._text.patch(draft)]
        if self._text:
            # The request failed midway, and will be made again.
            self._text = None
            return [{"abandon": element}]
        return []


def _for_reviewers(draft: Draft, chat: Session) -> Draft:
    """Masks a draft. Its last word waits, since half a secret could not be recognised."""
    mask = mask_for_others(chat)
    text, reasoning = (
        mask(words[: max(words.rfind(" "), words.rfind("\n"), 0)]) for words in (draft.text, draft.reasoning)
    )
    return replace(draft, text=text, reasoning=reasoning)


def status_patch(turn_id: int, draft: Draft) -> Patch:
    return {"html": render_to_string("chat/turn.html#status", {"turn": Turn(pk=turn_id, draft=draft)})}


class TextFollower:
    """Sends one page a reply's HTML after the blocks that it has for good, less what it was sent the last time."""

    def __init__(self, element: str, into: str, *, is_masked: bool = False) -> None:
        self.element = element
        self._into = into
        self._reply = _replies.setdefault((element, is_masked), SharedReply())
        self._shown = Rendering()
        self._last_html = ""

    async def patch(self, draft: Draft) -> Patch:
        rendering = await self._reply.rendering_of(draft)
        unchanged = self._shown
        if not rendering.final_html.startswith(unchanged.final_html):
            unchanged = Rendering()
        html = rendering.final_html.removeprefix(unchanged.final_html) + rendering.open_html
        reused, added = _difference(self._last_html, html)
        self._shown = rendering
        self._last_html = html
        return {
            "stream": self.element,
            "into": self._into,
            "keep": unchanged.final_blocks,
            "reuse": reused,
            "html": added,
        }


def _difference(old: str, new: str) -> tuple[int, str]:
    """Returns the length of the start that both share, as JavaScript counts it, and the rest of the new text."""
    from rapidfuzz.distance import Prefix

    shared = Prefix.similarity(old, new)
    utf_16 = new[:shared].encode("utf-16-le", "surrogatepass")
    return len(utf_16) // 2, new[shared:]
