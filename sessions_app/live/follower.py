"""Turns a chat's events into patches for one open page, with the templates that drew the page."""

from typing import Any

from sessions_app import record
from sessions_app.live.drawing import Drawing, Patch
from sessions_app.live.turn_follower import TurnFollower
from sessions_app.models import Version
from sessions_app.models.payloads import Draft
from sessions_app.pages import page_parts
from sessions_app.pages.viewer import Viewer
from sessions_app.record import events
from sessions_app.record.events import ChatChanged, ChatDeleted

PARTS_THAT_STEPS_CHANGE = (("dock", "checklist"), ("usage", "usage"))
"""Each with the value that it shows."""


class Follower:
    def __init__(self, viewer: Viewer, version: Version, since: int) -> None:
        """The page may lack anything from entry `since` on."""
        self.viewer = viewer
        self.version = version
        self.chat = version.session
        self._was_current = version.number == self.chat.current_number
        self._cursor = events.cursor_before(version, since)
        self._drawing = Drawing(viewer, version)
        self._turns = TurnFollower(viewer, version, self._drawing)
        self._parts_context: dict[str, Any] = {}

    def catch_up(self) -> list[Patch]:
        """Returns the patches for all that has happened since the last call."""
        happened, self._cursor = events.after(self.version, self._cursor)
        if ChatDeleted() in happened:
            return [{"go": "home"}]
        chat_changed = ChatChanged() in happened
        if chat_changed:
            self.chat.refresh_from_db(fields=[*record.CHANGING, "pinned", "archived", "worktree"])
            # A later revision would tell the page that it has what it has not been sent yet.
            self.chat.revision = self._cursor.chat_revision
            is_current = self.chat.current_number == self.version.number
            if self._was_current and not is_current:
                current = Version(session=self.chat, number=self.chat.current_number)
                return [{"go": "version", "url": current.get_absolute_url()}]
            self._was_current = is_current
        return self._turns.patches_for(happened) + self._parts_around_turns(chat_changed)

    def take_draft(self, turn_id: int, draft: Draft) -> None:
        if self._turns.drafts:
            self._turns.drafts.take(turn_id, draft)

    async def draft_patches(self) -> list[Patch]:
        """Returns the patches for the newest draft, whether it was announced or `catch_up` found it."""
        if self._turns.drafts is None:
            return []
        return await self._turns.drafts.patches()

    def _parts_around_turns(self, chat_changed: bool) -> list[Patch]:
        last_turn = self._turns.last_turn
        if chat_changed:
            self._parts_context = page_parts.of(self.viewer, self.version, last_turn)
            parts = list(page_parts.names_for(self.viewer))
        else:
            progress = page_parts.progress(self.chat, last_turn)
            parts = [part for part, name in PARTS_THAT_STEPS_CHANGE if progress[name] != self._parts_context[name]]
            self._parts_context |= progress
        patches = []
        for part in parts:
            patches += self._drawing.if_changed(part, f"chat/{part}.html", self._parts_context)
        return patches
