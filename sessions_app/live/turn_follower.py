"""Keeps one page's turns up to date. A turn is drawn whole when it starts and ends, and piece by piece between."""

from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Subquery

from sessions_app.live.drawing import Drawing, Patch
from sessions_app.live.streaming import DraftFollower, status_patch
from sessions_app.models import Entry, Session, Step, Turn, Version
from sessions_app.models.compiled import CompiledQuery
from sessions_app.pages import timeline
from sessions_app.pages.rows import Row
from sessions_app.pages.timeline import Block, TurnView
from sessions_app.runner import turn_queue


@dataclass(frozen=True)
class Drawn:
    revision: int
    running: bool


@lru_cache(maxsize=256)
def _moving_fields_query(turn_id: int) -> CompiledQuery:
    last_step = Step.objects.filter(turn=turn_id).order_by("-revision").values("revision")[:1]
    row = Turn.objects.filter(pk=turn_id).annotate(last_step=Subquery(last_step))
    return CompiledQuery(row.values_list("revision", "draft", "usage", "todos", "claimed", "last_step"))


class EndedJobs:
    """A job's row says how it ended, which may be many turns after the step that started it."""

    def __init__(self, chat: Session, since: int) -> None:
        # The page has seen the turn at `since` start, and so has seen all that ended before.
        known_until = chat.turns.filter(seq=since).values("started")
        steps = Step.objects.filter(job__session=chat, job__ended__isnull=False)
        if since:
            steps = steps.filter(job__ended__gte=Subquery(known_until))
        self._steps = CompiledQuery(steps.values_list("pk", "turn"))
        self._seen: set[tuple[int, int]] = set()

    def turns_of_new_ones(self) -> set[int]:
        ended = {(step_id, turn_id) for step_id, turn_id in self._steps.rows()}
        new = ended - self._seen
        self._seen = ended
        return {turn_id for _step_id, turn_id in new}


class TurnFollower:
    def __init__(self, version: Version, since: int, drawing: Drawing) -> None:
        self.last_turn: Turn | None = None
        self.drafts: DraftFollower | None = None
        """While a turn runs."""
        self._version = version
        self._drawing = drawing
        self._since = since
        self._drawn: dict[int, Drawn] = {}
        self._last_entry_drawn = 0
        self._shows_approval = False
        self._is_waiting = False
        self._ended_jobs = EndedJobs(version.session, since)

    def catch_up(self, *, chat_changed: bool, has_new_entries: bool) -> list[Patch]:
        turn = self.last_turn
        # A turn neither starts nor ends without a change to its chat.
        if turn and turn.running and not chat_changed:
            return self._follow_running(turn, has_new_entries)
        return self._compare_all(chat_changed, has_new_entries)

    def _follow_running(self, turn: Turn, has_new_entries: bool) -> list[Patch]:
        """The usual case, which must be cheap: it comes with every step, for every open page."""
        rows = _moving_fields_query(turn.pk).rows()
        if not rows:
            return []
        turn.revision, turn.draft, turn.usage, turn.todos, turn.claimed, last_step_revision = rows[0]
        self._use_newest_draft(turn)
        patches = []
        if has_new_entries or (last_step_revision or 0) > self._drawn[turn.pk].revision:
            patches += self._progress(turn, chat_changed=False, has_new_entries=has_new_entries)
        self._drawn[turn.pk] = Drawn(turn.revision, running=True)
        return patches + self._place_in_line([turn])

    def _compare_all(self, chat_changed: bool, has_new_entries: bool) -> list[Patch]:
        # These are read first, so that no row is drawn from before its job's end.
        stale = self._ended_jobs.turns_of_new_ones() if chat_changed else set()
        turns = list(timeline.turns_of(self._version).filter(seq__gte=self._since))
        redrawn = []
        patches = self._earlier_turns(stale - {turn.pk for turn in turns})
        for turn in turns:
            self._use_newest_draft(turn)
            drawn = self._drawn.get(turn.pk)
            if drawn is None or drawn.running != turn.running or turn.pk in stale:
                redrawn.append(turn)
            elif turn.running:
                patches += self._progress(turn, chat_changed, has_new_entries)
        if redrawn or chat_changed:
            for item in timeline.load(self._version, redrawn, self._since):
                patches += self._whole(item)
        patches += self._place_in_line(turns)
        self._drawn = {turn.pk: Drawn(turn.revision, turn.running) for turn in turns}
        self.last_turn = None
        if turns:
            self.last_turn = turns[-1]
            self._since = self.last_turn.seq
        return patches

    def _place_in_line(self, turns: list[Turn]) -> list[Patch]:
        """For as long as the last turn waits, and once more when it has started."""
        was_waiting = self._is_waiting
        self._is_waiting = False
        if not turns or not turns[-1].running:
            return []
        turn = turns[-1]
        self._is_waiting = not turn.claimed
        if not (self._is_waiting or was_waiting):
            return []
        return [status_patch(turn.pk, turn_queue.draft_of(turn))]

    def _earlier_turns(self, turn_ids: set[int]) -> list[Patch]:
        """A page that has not loaded one of them ignores its patch."""
        if not turn_ids:
            return []
        patches = []
        for turn in timeline.turns_of(self._version).filter(pk__in=turn_ids):
            last_entry = turn.entries.latest("seq").seq
            for item in timeline.load(self._version, [turn], turn.seq, last_entry + 1):
                if isinstance(item, TurnView):
                    patches.append(self._drawing.patch("chat/turn.html", {"view": item, "turn": turn}))
        return patches

    def _use_newest_draft(self, turn: Turn) -> None:
        if self.drafts and self.drafts.turn_id == turn.pk and turn.running:
            self.drafts.offer(turn.pk, turn.draft)
            turn.draft = self.drafts.draft

    def _whole(self, item: TurnView | Entry) -> list[Patch]:
        if isinstance(item, Entry):
            return self._drawing.if_changed(f"entry-{item.seq}", "chat/note.html", {"entry": item}, into="turns")
        turn = item.turn
        for block in item.blocks:
            self._last_entry_drawn = max(self._last_entry_drawn, block.entry.seq)
        self._shows_approval = bool(item.approvals)
        self._drawing.forget("approvals")
        self.drafts = None
        if turn.running:
            self.drafts = DraftFollower(turn.pk)
            self.drafts.offer(turn.pk, turn.draft)
        return [self._drawing.patch("chat/turn.html", {"view": item, "turn": turn}, into="turns")]

    def _progress(self, turn: Turn, chat_changed: bool, has_new_entries: bool) -> list[Patch]:
        # Steps are read first: an entry is always saved before the steps that follow it.
        steps = list(turn.steps.filter(revision__gt=self._drawn[turn.pk].revision).order_by("pk"))
        patches = []
        if has_new_entries or any(step.after_seq > self._last_entry_drawn for step in steps):
            patches += self._new_blocks(turn)
        patches += [self._row(step, turn) for step in steps]
        # An approval opens with a change to the chat, and closes with one, or with a change to its step.
        if chat_changed or (steps and self._shows_approval):
            patches += self._approvals(turn)
        return patches

    def _new_blocks(self, turn: Turn) -> list[Patch]:
        patches = []
        for entry in timeline.shown_entries(self._version).filter(turn=turn, seq__gt=self._last_entry_drawn):
            self._last_entry_drawn = entry.seq
            context = {"block": Block(entry), "turn": turn}
            patches.append(self._drawing.patch("chat/block.html", context, into=f"turn-{turn.pk}-body"))
        return patches

    def _row(self, step: Step, turn: Turn) -> Patch:
        into = f"run-{step.after_seq}-rows"
        if step.parent_id:
            into = f"step-{step.parent_id}-children"
        context = {"row": Row(step, self._version.session), "turn": turn, "alone": True}
        return self._drawing.patch("steps/row.html", context, into)

    def _approvals(self, turn: Turn) -> list[Patch]:
        approvals = timeline.waiting_approvals(self._version, turn)
        self._shows_approval = bool(approvals)
        context = {"turn": turn, "view": TurnView(turn, approvals=approvals)}
        return self._drawing.if_changed("approvals", "chat/turn.html#approvals", context)
