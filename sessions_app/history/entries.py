"""One entry of a record: in full, or as it relates to the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from review_app.errors import Refusal
from sessions_app.history.labels import ChatLabel, EntryLabel, label_chat, label_entries, timestamp
from sessions_app.history.reach import Reach
from sessions_app.history.snippets import opening
from sessions_app.models import Entry

MAX_NEIGHBOURS = 50
MAX_RUNS = 50


@dataclass(frozen=True)
class Relation:
    """Related entries as runs of numbers, because a summary may replace thousands."""

    name: str
    runs: list[tuple[int, int]]
    left_out: int

    @classmethod
    def of(cls, name: str, seqs: Iterable[int]) -> "Relation":
        runs: list[tuple[int, int]] = []
        for seq in sorted(set(seqs)):
            first = runs.pop()[0] if runs and runs[-1][1] == seq - 1 else seq
            runs.append((first, seq))
        return cls(name, runs[:MAX_RUNS], sum(last - first + 1 for first, last in runs[MAX_RUNS:]))

    def __str__(self) -> str:
        runs = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in self.runs)
        return f"{self.name}: {runs or 'none'}" + (f" and {self.left_out} more" if self.left_out else "")


@dataclass(frozen=True)
class Trace:
    chat: ChatLabel
    entry: EntryLabel
    relations: list[Relation]


@dataclass(frozen=True)
class Reading:
    chat: ChatLabel
    entry: Entry
    before: list[EntryLabel]
    after: list[EntryLabel]


def trace_entry(reach: Reach, session_id: str | None, seq: int) -> Trace:
    chat_id = reach.target(session_id)
    entry = _entry(chat_id, seq)
    later = Entry.objects.filter(session_id=chat_id, seq__gt=seq)
    replaced_by, replaced_in_turn = _replacements(later, seq)
    citing = later.alias(cited=Cast("cites", TextField())).filter(cited__contains=str(seq))
    relations = [
        Relation.of("Replaced by", replaced_by),
        Relation.of("Those replaced in turn by", replaced_in_turn),
        Relation.of("Replaces", entry.replaces),
        Relation.of("Cites", entry.cites),
        Relation.of("Cited by", (other for other, cites in citing.values_list("seq", "cites") if seq in cites)),
    ]
    label = EntryLabel(seq, entry.type, timestamp(entry.created), opening(entry.text))
    return Trace(label_chat(reach, chat_id), label, relations)


def read_entry(reach: Reach, session_id: str | None, seq: int, before: int, after: int) -> Reading:
    chat_id = reach.target(session_id)
    entry = _entry(chat_id, seq)
    record = Entry.objects.filter(session_id=chat_id)
    earlier = label_entries(record.filter(seq__gte=seq - before, seq__lt=seq))
    later = label_entries(record.filter(seq__gt=seq, seq__lte=seq + after))
    return Reading(label_chat(reach, chat_id), entry, earlier, later)


def _entry(chat_id: UUID, seq: int) -> Entry:
    try:
        return Entry.objects.select_related("version").get(session_id=chat_id, seq=seq)
    except Entry.DoesNotExist:
        raise Refusal(f"That chat has no entry {seq}. Use a seq that a search or a trace gave.") from None


def _replacements(later: QuerySet[Entry], seq: int) -> tuple[set[int], set[int]]:
    """Each version may have replaced the entry in its own way, and each replacement may have been replaced since."""
    direct: set[int] = set()
    indirect: set[int] = set()
    standing_in = later.filter(type__in=[Entry.Type.SUMMARY, Entry.Type.SHORTENED]).order_by("seq")
    for other, replaces in standing_in.values_list("seq", "replaces"):
        if seq in replaces:
            direct.add(other)
        elif not (direct.isdisjoint(replaces) and indirect.isdisjoint(replaces)):
            indirect.add(other)
    return direct, indirect
