"""Works out what one open page lacks, from the rows alone, with the templates that drew the page."""

from typing import Any, NamedTuple

from django.db.models import FilteredRelation, Q, Subquery

from sessions_app import record
from sessions_app.live.drawing import Drawing, Patch
from sessions_app.live.turn_follower import TurnFollower
from sessions_app.models import Session, Turn, Version
from sessions_app.models.compiled import CompiledQuery
from sessions_app.models.payloads import Draft
from sessions_app.pages import page_parts
from sessions_app.runner import turn_queue


class Counters(NamedTuple):
    """While none of these moves, a page has nothing to catch up on."""

    chat_revision: int
    last_shown_entry: int | None
    running_turn_revision: int | None
    place_in_line: int


NOTHING_SEEN = Counters(-1, -1, None, 0)
PARTS_THAT_STEPS_CHANGE = (("dock", "checklist"), ("usage", "usage"))
"""Each with the value that it shows."""


class Follower:
    def __init__(self, version: Version, since: int) -> None:
        """The page may lack anything from entry `since` on."""
        self.version = version
        self.chat = version.session
        self._was_current = version.number == self.chat.current_number
        self._counters = NOTHING_SEEN
        self._drawing = Drawing(version)
        self._turns = TurnFollower(version, since, self._drawing)
        self._parts_context: dict[str, Any] = {}
        self._counters_query = _counters_query(self.chat)

    def catch_up(self) -> list[Patch]:
        counters = self._read_counters()
        if counters is None:
            return [{"go": "home"}]
        if counters == self._counters:
            return []
        chat_changed = counters.chat_revision != self._counters.chat_revision
        if chat_changed:
            self.chat.refresh_from_db(fields=[*record.CHANGING, "pinned", "archived", "worktree"])
            is_current = self.chat.current_number == self.version.number
            if self._was_current and not is_current:
                current = Version(session=self.chat, number=self.chat.current_number)
                return [{"go": "version", "url": current.get_absolute_url()}]
            self._was_current = is_current
        has_new_entries = counters.last_shown_entry != self._counters.last_shown_entry
        patches = self._turns.catch_up(chat_changed=chat_changed, has_new_entries=has_new_entries)
        patches += self._parts_around_turns(chat_changed)
        self._counters = counters
        return patches

    def offer_draft(self, turn_id: int, draft: Draft) -> None:
        if self._turns.drafts:
            self._turns.drafts.offer(turn_id, draft)

    async def draft_patches(self) -> list[Patch]:
        """For the newest draft that was offered, or that `catch_up` found."""
        if self._turns.drafts is None:
            return []
        return await self._turns.drafts.patches()

    def _read_counters(self) -> Counters | None:
        for revision, last_shown, turn_revision, claimed, turn_id, started in self._counters_query.rows():
            place = turn_queue.place_of(turn_id, started) if claimed is False else 0
            return Counters(revision, last_shown, turn_revision, place)
        return None

    def _parts_around_turns(self, chat_changed: bool) -> list[Patch]:
        last_turn = self._turns.last_turn
        if chat_changed:
            self._parts_context = page_parts.of(self.version, last_turn)
            parts = list(page_parts.names_for(self.chat))
        else:
            progress = page_parts.progress(self.chat, last_turn)
            parts = [part for part, name in PARTS_THAT_STEPS_CHANGE if progress[name] != self._parts_context[name]]
            self._parts_context |= progress
        patches = []
        for part in parts:
            patches += self._drawing.if_changed(part, f"chat/{part}.html", self._parts_context)
        return patches


def _counters_query(chat: Session) -> CompiledQuery:
    running_turn = FilteredRelation("turns", condition=Q(turns__state=Turn.State.RUNNING))
    last_shown = chat.entries.filter(shown=True).order_by("-seq").values("seq")[:1]
    row = Session.objects.filter(pk=chat.pk).annotate(turn=running_turn, last_shown=Subquery(last_shown))
    return CompiledQuery(
        row.values_list("revision", "last_shown", "turn__revision", "turn__claimed", "turn__pk", "turn__started")
    )
