"""The agent's two phrase searches."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from review_app.errors import Refusal
from sessions_app.history import stale
from sessions_app.history.labels import CHANGED, ChatLabel, EntryLabel, label_chats, label_entry
from sessions_app.history.matching import Search
from sessions_app.history.reach import Reach
from sessions_app.history.rows import chat_scope, owner_scope, passages_of
from sessions_app.history.snippets import around
from sessions_app.history.words import Phrase
from sessions_app.models import Entry, Step

MAX_HITS = 100
MAX_SEQ = 2**31 - 1
# No server may be running to index them in the background.
SECONDS_FOR_STALE_CHATS = 1
CAP_REACHED = "Result cap reached."


@dataclass(frozen=True)
class Match:
    chat: ChatLabel
    entry: EntryLabel


@dataclass(frozen=True)
class Matches:
    hits: list[Match]
    capped: bool


def across_chats(
    reach: Reach,
    query: str,
    session_ids: Sequence[str] = (),
    created_from: datetime | None = None,
    created_to: datetime | None = None,
    types: Sequence[str] = (),
) -> Matches:
    phrase = _phrase(query)
    if reach.workspace_path is None:
        raise Refusal("cross-session search is unavailable because the caller session has no workspace")
    chats = reach.chats.exclude(pk=reach.caller_id)
    if session_ids:
        chats = chats.filter(pk__in=[reach.target(session_id) for session_id in session_ids])
    if created_from:
        chats = chats.filter(created__gte=created_from)
    if created_to:
        chats = chats.filter(created__lte=created_to)
    return _run(reach, Search(phrase, chats, owner_scope(reach.owner_id), one_a_chat=True, types=types))


def inside_chat(
    reach: Reach,
    step: Step,
    query: str,
    session_id: str | None = None,
    seq_from: int | None = None,
    seq_to: int | None = None,
    types: Sequence[str] = (),
) -> Matches:
    phrase = _phrase(query)
    chat_id = reach.target(session_id)
    first = min(seq_from or 0, MAX_SEQ)
    last = MAX_SEQ
    if chat_id == reach.caller_id:
        last = _call_seq(step) - 1
    if seq_to is not None:
        last = min(last, seq_to)
    chats = reach.chats.filter(pk=chat_id)
    return _run(reach, Search(phrase, chats, chat_scope(chat_id), types=types, seq_range=(first, last)))


def _phrase(query: str) -> Phrase:
    if not settings.ODA_HISTORY_SEARCH:
        raise Refusal("session search is disabled in this deployment")
    phrase = Phrase.whole(query)
    if not phrase.tokens:
        raise Refusal("The query is empty. Give the words to look for.")
    return phrase


def _call_seq(step: Step) -> int:
    """A step inside a code step has no call of its own in the record."""
    while step.parent is not None:
        step = step.parent
    if step.call_seq is None:
        raise Refusal("current-session search requires an active step boundary")
    return step.call_seq


def _run(reach: Reach, search: Search) -> Matches:
    stale.index_again(search.chats, SECONDS_FOR_STALE_CHATS)
    ids = search.strongest(MAX_HITS + 1)
    kept = ids[:MAX_HITS]
    found = Entry.objects.in_bulk(kept)
    if len(found) < len(kept):
        raise Refusal(CHANGED)
    chats = label_chats(reach, {entry.session_id for entry in found.values()})
    passages = passages_of(found.values())
    hits = []
    for pk in kept:
        entry = found[pk]
        snippet = around(search.phrase, *passages[pk])
        hits.append(Match(chats[entry.session_id], label_entry(entry, snippet)))
    return Matches(hits, capped=len(ids) > MAX_HITS)
