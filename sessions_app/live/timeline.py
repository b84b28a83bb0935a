"""A stretch of a version's path, ready to draw, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db.models import Prefetch, Q, QuerySet, prefetch_related_objects

from review_app.models import ChangedFile
from sessions_app.live.rows import Row, Run, tree
from sessions_app.live.switchers import Switcher, switchers_at
from sessions_app.models import Approval, Entry, Step, Turn, Version

TURNS_AT_ONCE = 4
# review/card.html fetches the rest when it is unfolded.
CARD_ROWS_AT_ONCE = 20


@dataclass
class Block:
    """Something said, and the steps that followed it."""

    entry: Entry
    run: Run = field(default_factory=lambda: Run([]))

    @property
    def id(self) -> str:
        # An answer takes over the element in which it was streamed.
        reply = self.entry.data.get("reply")
        return f"reply-{self.entry.turn_id}-{reply}" if reply else f"entry-{self.entry.seq}"


@dataclass
class TurnView:
    turn: Turn
    blocks: list[Block] = field(default_factory=list)
    switcher: Switcher | None = None
    approvals: list[tuple[Approval, Row]] = field(default_factory=list)

    @property
    def seq(self) -> int:
        return self.turn.seq

    @property
    def answer(self) -> str:
        return next((block.entry.text for block in reversed(self.blocks) if block.entry.type == Entry.Type.ANSWER), "")

    @property
    def delivered(self) -> list[dict[str, Any]]:
        rows = [row for block in self.blocks for top in block.run.rows for row in (top, *top.children)]
        cards = [row.step.card for row in rows if row.step.tool == "present"]
        return list({file["path"]: file for card in cards for file in card.get("files", ())}.values())


def turns_of(version: Version) -> QuerySet[Turn]:
    return version.path_turns().select_related("change_set", "version").defer("version__lineage", "version__returned")


def shown_entries(version: Version) -> QuerySet[Entry]:
    return version.path_entries().filter(shown=True).select_related("restore").defer("replaces", "cites")


@dataclass
class Gap:
    """Turns that load when the reader comes near them."""

    after: int
    before: int
    forward: bool = False


def stretch(version: Version, gap: Gap | None = None) -> list[TurnView | Entry | Gap]:
    """The last turns of the path, or the nearest ones of a gap, with a smaller gap for the rest."""
    start, end = (gap.after, gap.before) if gap else (0, 0)
    candidates = turns_of(version).filter(Q(seq__gte=start), Q(seq__lt=end) if end else Q())
    if gap and gap.forward:
        turns = list(candidates[: TURNS_AT_ONCE + 1])
        if len(turns) <= TURNS_AT_ONCE:
            return [*load(version, turns, start, end)]
        rest = turns.pop().seq
        return [*load(version, turns, start, rest), Gap(rest, end, forward=True)]
    turns = list(candidates.reverse()[: TURNS_AT_ONCE + 1])[::-1]
    if len(turns) <= TURNS_AT_ONCE:
        return [*load(version, turns, start, end)]
    return [Gap(start, turns[1].seq), *load(version, turns[1:], turns[1].seq, end)]


def opened_at(version: Version, seq: int) -> list[TurnView | Entry | Gap]:
    """The last turns, and those from the one that opens with entry `seq`."""
    last = stretch(version)
    if not (last and isinstance(earlier := last[0], Gap) and 0 < seq < earlier.before):
        return last
    return [Gap(0, seq), *stretch(version, Gap(seq, earlier.before, forward=True)), *last[1:]]


def load(version: Version, turns: Sequence[Turn], start: int, end: int = 0) -> list[TurnView | Entry]:
    """The turns, with the notes between them, whose entries are numbered from `start` up to `end`."""
    chat = version.session
    # Steps are read first: an entry is always saved before the steps that follow it.
    runs: dict[int, list[Row]] = defaultdict(list)
    for row in tree(Step.objects.filter(turn__in=turns).order_by("pk"), chat):
        runs[row.step.after_seq].append(row)
    _prefetch_cards(turns)
    switchers = switchers_at(chat, turns)
    views = {turn.pk: TurnView(turn, switcher=switchers.get(turn.pk)) for turn in turns}
    notes = []
    for entry in shown_entries(version).filter(Q(seq__gte=start), Q(seq__lt=end) if end else Q()):
        if entry.turn_id is None:
            notes.append(entry)
        elif view := views.get(entry.turn_id):
            view.blocks.append(Block(entry, Run(runs[entry.seq])))
    for view in views.values():
        if view.turn.running:
            view.approvals = waiting_approvals(version, view.turn)
    items: list[TurnView | Entry] = [*views.values(), *notes]
    return sorted(items, key=lambda item: item.seq)


def waiting_approvals(version: Version, turn: Turn) -> list[tuple[Approval, Row]]:
    waiting = Approval.objects.filter(answer="", step__turn=turn).select_related("step").order_by("pk")
    return [(approval, Row(approval.step, version.session)) for approval in waiting]


def _prefetch_cards(turns: Sequence[Turn]) -> None:
    rows = min(settings.ODA_CARD_FILES, CARD_ROWS_AT_ONCE)
    listed = ChangedFile.objects.defer("hunks", "before", "after", "path")[:rows]
    changed = [turn.change_set for turn in turns if turn.change_set and turn.change_set.total_files]
    prefetch_related_objects(changed, Prefetch("files", listed, to_attr="listed_files"))
