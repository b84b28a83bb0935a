"""One entry of a record: in full, or as it relates to the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from review_app.errors import Refusal
from sessions_app.history.labels import ChatLabel, EntryLabel, label_chat, label_entries, label_entry
from sessions_app.history.reach import Reach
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
            first = seq
            if runs and runs[-1][1] == seq - 1:
                first, _ = runs.pop()
            runs.append((first, seq))
        left_out = sum(last - first + 1 for first, last in runs[MAX_RUNS:])
        return cls(name, runs[:MAX_RUNS], left_out)

    def __str__(self) -> str:
        listed = ", ".join(_run_in_words(first, last) for first, last in self.runs) or "none"
        if self.left_out:
            listed += f" and {self.left_out} more"
        return f"{self.name}: {listed}"


def _run_in_words(first: int, last: int) -> str:
    if first == last:
        return str(first)
    return f"{first}-{last}"


@dataclass(frozen=True)
class Trace:
    chat: ChatLabel
    entry: EntryLabel
    relations: list[Relation]


@dataclass(frozen=True)
class Reading:
    chat: ChatLabel
    entry: Entry
    text: str
    version: str
    """Which version it is on, in words."""
    before: list[EntryLabel]
    after: list[EntryLabel]


def trace_entry(reach: Reach, session_id: str | None, seq: int) -> Trace:
    chat_id = reach.target(session_id)
    entry = _entry(chat_id, seq)
    later = Entry.objects.filter(session_id=chat_id, seq__gt=seq)
    replaced_by, replaced_in_turn = _replacements(later, seq)
    relations = [
        Relation.of("Replaced by", replaced_by),
        Relation.of("Those replaced in turn by", replaced_in_turn),
        Relation.of("Replaces", entry.replaces),
        Relation.of("Cites", entry.cites),
        Relation.of("Cited by", _citing(later, seq)),
    ]
    label = label_entry(entry)
    return Trace(label_chat(reach, chat_id), label, relations)


def read_entry(reach: Reach, session_id: str | None, seq: int, before: int, after: int) -> Reading:
    chat_id = reach.target(session_id)
    entry = _entry(chat_id, seq)
    record = Entry.objects.filter(session_id=chat_id)
    earlier = label_entries(record.filter(seq__gte=seq - before, seq__lt=seq))
    later = label_entries(record.filter(seq__gt=seq, seq__lte=seq + after))
    text = entry.full_text + entry.outcome()
    return Reading(label_chat(reach, chat_id), entry, text, _version_in_words(entry), earlier, later)


def _version_in_words(entry: Entry) -> str:
    """What was said in a version that the person left behind may no longer hold."""
    own = f"version {entry.version.number}"
    current = entry.session.current_version()
    if current.pk == entry.version_id:
        return f"{own}, the chat's current one"
    if current.path_entries().filter(seq=entry.seq).exists():
        return f"{own}, and kept in the current version {current.number}"
    return f"{own}, and not part of the current version {current.number}"


def _entry(chat_id: UUID, seq: int) -> Entry:
    try:
        return Entry.objects.select_related("version", "session").get(session_id=chat_id, seq=seq)
    except Entry.DoesNotExist:
        raise Refusal(f"That chat has no entry {seq}. Use a seq that a search or a trace gave.") from None


def _citing(later: QuerySet[Entry], seq: int) -> list[int]:
    # The lists are stored as text, so the database can only narrow them down: 12 is also found in 112.
    candidates = later.alias(cited=Cast("cites", TextField())).filter(cited__contains=str(seq))
    return [other for other, cites in candidates.values_list("seq", "cites") if seq in cites]


def _replacements(later: QuerySet[Entry], seq: int) -> tuple[set[int], set[int]]:
    """Each version may have replaced the entry in its own way, and each replacement may have been replaced since."""
    direct: set[int] = set()
    indirect: set[int] = set()
    replacements = later.filter(type__in=[Entry.Type.SUMMARY, Entry.Type.SHORTENED]).order_by("seq")
    for other, replaces in replacements.values_list("seq", "replaces"):
        if seq in replaces:
            direct.add(other)
        elif direct.intersection(replaces) or indirect.intersection(replaces):
            indirect.add(other)
    return direct, indirect
