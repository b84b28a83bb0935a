"""Works out what one open page lacks, from the rows alone, with the templates that drew the page."""

from dataclasses import dataclass
from typing import Any

from django.db.models import OuterRef, Subquery
from django.template.loader import render_to_string

from sessions_app.actions import record
from sessions_app.live import markdown, surroundings, timeline
from sessions_app.live.rows import Row
from sessions_app.live.timeline import Block, TurnView
from sessions_app.models import Entry, Session, Turn, Version

Patch = dict[str, Any]
REASONING_SENT = 20_000


@dataclass
class Seen:
    revision: int
    running: bool


class Follower:
    def __init__(self, version: Version, since: int) -> None:
        self.version, self.chat = version, version.session
        self._since = since
        """The page may lack anything from this entry on."""
        self._was_current = version.number == self.chat.current_number
        self._fingerprint: tuple[int, int, int | None] | None = None
        self._seen: dict[int, Seen] = {}
        self._last_shown = 0
        self._asking = False
        self._sent: dict[str, str] = {}
        self._around: dict[str, Any] = {}
        self._drafts: dict[int, dict[str, Any]] = {}
        self._growing: dict[str, markdown.Growing] = {}

    def catch_up(self) -> list[Patch]:
        revision = Turn.objects.filter(session=OuterRef("pk"), state=Turn.State.RUNNING).values("revision")
        chat = Session.objects.filter(pk=self.chat.pk).annotate(turn_revision=Subquery(revision))
        fingerprint = next(iter(chat.values_list("revision", "last_seq", "turn_revision")), None)
        if fingerprint is None:
            return [{"go": "home"}]
        if fingerprint == self._fingerprint:
            return []
        changed = self._fingerprint is None or fingerprint[0] != self._fingerprint[0]
        if changed:
            self.chat.refresh_from_db(fields=[*record.CHANGING, "pinned", "archived"])
            if self._was_current and self.chat.current_number != self.version.number:
                return [
                    {
                        "go": "version",
                        "url": Version(session=self.chat, number=self.chat.current_number).get_absolute_url(),
                    }
                ]
            self._was_current = self.chat.current_number == self.version.number
        turns = list(timeline.turns_of(self.version).filter(seq__gte=self._since))
        grown = self._fingerprint is None or fingerprint[1] != self._fingerprint[1]
        patches = self._turn_patches(turns, changed, grown)
        last_turn = turns[-1] if turns else None
        self._around = (
            surroundings.of(self.version, last_turn) if changed else self._around | surroundings.progress(last_turn)
        )
        for part in surroundings.PARTS if changed else ("dock", "usage"):
            patches += self._if_new(part, f"chat/around.html#{part}", self._around)
        self._fingerprint, self._since = fingerprint, last_turn.seq if last_turn else self._since
        return patches

    def _turn_patches(self, turns: list[Turn], changed: bool, grown: bool) -> list[Patch]:
        for turn in turns:
            streamed = self._drafts.get(turn.pk, {})
            if turn.running and streamed.get("number", 0) > turn.draft.get("number", 0):
                turn.draft = streamed
        whole = [turn for turn in turns if turn.pk not in self._seen or self._seen[turn.pk].running != turn.running]
        under_way = [turn for turn in turns if turn.running and turn not in whole]
        patches = [patch for turn in under_way for patch in self._progress(turn, changed, grown)]
        if whole or changed:
            for item in timeline.load(self.version, whole, self._since):
                patches += self._whole(item)
        self._seen = {turn.pk: Seen(turn.revision, turn.running) for turn in turns}
        return patches + [patch for turn in turns if turn.running for patch in self.streamed(turn.pk, turn.draft)]

    def _whole(self, item: TurnView | Entry) -> list[Patch]:
        if isinstance(item, Entry):
            return self._if_new(f"entry-{item.seq}", "chat/note.html", {"entry": item}, into="turns")
        self._last_shown = max([self._last_shown, *(block.entry.seq for block in item.blocks)])
        self._asking = bool(item.approvals)
        self._growing.clear()
        self._drafts.pop(item.turn.pk, None)
        self._sent.pop("waiting", None)
        return [self._patch("chat/turn.html", {"view": item, "turn": item.turn}, into="turns")]

    def _progress(self, turn: Turn, changed: bool, grown: bool) -> list[Patch]:
        steps = list(turn.steps.filter(revision__gt=self._seen[turn.pk].revision).order_by("pk"))
        patches = []
        entries = (
            timeline.shown_entries(self.version).filter(turn=turn, seq__gt=self._last_shown) if grown or steps else []
        )
        for entry in entries:
            self._last_shown = entry.seq
            patches.append(
                self._patch("chat/block.html", {"block": Block(entry), "turn": turn}, into=f"turn-{turn.pk}-body")
            )
        for step in steps:
            into = f"step-{step.parent_id}-children" if step.parent_id else f"run-{step.after_seq}-rows"
            context = {"row": Row(step, self.chat), "turn": turn, "alone": True}
            patches.append(self._patch("steps/row.html", context, into=into))
        # An approval opens with a change to the chat, and closes with one, or with a change to its step.
        if not changed and not (steps and self._asking):
            return patches
        approvals = timeline.waiting_approvals(self.version, turn)
        self._asking = bool(approvals)
        return patches + self._if_new(
            "waiting", "chat/turn.html#approvals", {"turn": turn, "view": TurnView(turn, approvals=approvals)}
        )

    def streamed(self, turn_id: int, draft: dict[str, Any]) -> list[Patch]:
        """Needs no database, so a token reaches the page without leaving the event loop."""
        before = self._drafts.get(turn_id, {})
        if (
            turn_id not in self._seen
            or not self._seen[turn_id].running
            or draft.get("number", 0) <= before.get("number", 0)
        ):
            return []
        self._drafts[turn_id] = draft
        patches: list[Patch] = []
        if any(draft[name] != before.get(name) for name in ("status", "retry_at")):
            patches.append(self._patch("chat/turn.html#status", {"turn": Turn(pk=turn_id, draft=draft)}))
        if draft["reasoning"] and draft["reasoning"] != before.get("reasoning"):
            patches.append({"reasoning": draft["reasoning"][-REASONING_SENT:]})
        element = f"reply-{turn_id}-{draft['reply']}"
        if element in self._growing and not draft["text"].startswith(before["text"]):
            del self._growing[element]
            patches.append({"abandon": element})
        if draft["text"].strip() and (element not in self._growing or draft["text"] != before["text"]):
            kept, html = self._growing.setdefault(element, markdown.Growing()).update(draft["text"])
            patches.append({"stream": element, "into": f"turn-{turn_id}-body", "keep": kept, "html": html})
        return patches

    def _patch(self, template: str, context: dict[str, Any], into: str = "") -> Patch:
        return {
            "html": render_to_string(template, {"chat": self.chat, "version": self.version} | context),
            "into": into,
        }

    def _if_new(self, name: str, template: str, context: dict[str, Any], into: str = "") -> list[Patch]:
        patch = self._patch(template, context, into)
        if self._sent.get(name) == patch["html"]:
            return []
        self._sent[name] = patch["html"]
        return [patch]
