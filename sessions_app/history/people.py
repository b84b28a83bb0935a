"""The sidebar's search: a person's own chats in every workspace, one hit a chat, as they type."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.safestring import SafeString

from sessions_app.history import index, marking, rows, shown
from sessions_app.history.dialects import ENTRIES, FILES
from sessions_app.history.newest import ChatKey, Finder, Newest
from sessions_app.history.query import Query
from sessions_app.history.words import Term
from sessions_app.models import Entry, Session

# Any long chat has a few common words somewhere, so such hits only top up a short list.
SCATTERED_UP_TO = 10
SCATTERED_TERMS = 6
SCATTERED_CHATS = 32


class Place(StrEnum):
    """Where a chat matched."""

    TITLE = "title"
    CONVERSATION = "conversation"
    ATTACHMENT = "attachment"
    FILES = "files"
    STEPS = "steps"
    SCATTERED = "scattered"

    @property
    def label(self) -> str:
        """What stands before the snippet."""
        return _LABELS.get(self, "")


_LABELS = {Place.ATTACHMENT: "Attached", Place.FILES: "Changed", Place.SCATTERED: "Words apart:"}


@dataclass(frozen=True)
class Hit:
    chat: Session
    place: Place
    snippet: SafeString
    entry: Entry | None = None
    """None when it is the chat's title that matched."""

    @property
    def url(self) -> str:
        return (self.entry or self.chat).get_absolute_url()


def search(user: User, text: str, limit: int = 30, only: Q | None = None) -> list[Hit]:
    """Best first. `only` narrows the chats down."""
    query = Query.read(text)
    if not query.terms:
        return []
    chats = Session.objects.filter(only or Q(), owner=user)
    index.catch_up(chats)
    ranking = _Ranking(query, user.pk, chats, limit)
    ranking.fill()
    return _hits(query.terms, ranking.places, ranking.entry_ids)


class _Ranking:
    """Goes through the places from the best down. In each, the most recently used chat comes first."""

    def __init__(self, query: Query, owner_id: int, chats: QuerySet[Session], limit: int) -> None:
        self.places: dict[ChatKey, Place] = {}
        self.entry_ids: Newest = {}
        self._query = query
        self._limit = limit
        self._finder = Finder()
        self._everything = rows.owner_scope(owner_id)
        self._conversation = rows.conversation_scope(owner_id)
        newest_first = chats.order_by("-updated", "pk").values_list(Cast("pk", TextField()), "title")
        self._titles = {pk: rows.for_title(title) for pk, title in newest_first}

    def fill(self) -> None:
        terms = self._query.terms
        self.places = dict.fromkeys(self._titled(terms)[: self._limit], Place.TITLE)
        best = [(Place.CONVERSATION, ENTRIES, self._conversation), (Place.FILES, FILES, self._everything)]
        if self._query.names_a_file:
            best.reverse()
        for place, table, scope in [*best, (Place.STEPS, ENTRIES, self._everything)]:
            room = self._limit - len(self.places)
            if room:
                self._add(place, self._finder.newest(table, scope, terms, self._not_yet_found(), room))
        room = min(self._limit, SCATTERED_UP_TO) - len(self.places)
        if room > 0 and 1 < len(terms) <= SCATTERED_TERMS:
            self._add(Place.SCATTERED, self._scattered(room))

    def _add(self, place: Place, found: Newest) -> None:
        self.places |= dict.fromkeys(found, place)
        self.entry_ids |= found

    def _not_yet_found(self) -> list[ChatKey]:
        return [pk for pk in self._titles if pk not in self.places]

    def _titled(self, terms: Sequence[Term]) -> list[ChatKey]:
        titles = self._titles
        for term in terms:
            titles = {pk: title for pk, title in titles.items() if term.is_in(title)}
        return list(titles)

    def _scattered(self, limit: int) -> Newest:
        """The chats that have each term in the title, or in some message or answer. A hit shows a rare term."""
        chats = self._not_yet_found()
        found: Newest = {}
        common = []
        for term in self._query.terms:
            holders = self._finder.if_rare(ENTRIES, self._conversation, [term])
            if holders is None:
                common.append(term)
                continue
            chats = self._holding(term, chats, holders)
            found = holders | found
        chats = chats[:SCATTERED_CHATS]
        for term in common:
            holders = self._finder.in_chats(ENTRIES, self._conversation, [term], chats)
            chats = self._holding(term, chats, holders)
            found = holders | found
        return {pk: found[pk] for pk in chats[:limit]}

    def _holding(self, term: Term, chats: list[ChatKey], holders: Newest) -> list[ChatKey]:
        return [pk for pk in chats if pk in holders or term.is_in(self._titles[pk])]


def _hits(terms: Sequence[Term], places: dict[ChatKey, Place], entry_ids: Newest) -> list[Hit]:
    """Leaves out what has been deleted since it was found."""
    chats = Session.objects.only("title", "workspace", "archived", "updated").in_bulk(places)
    entries = Entry.objects.only("session", "seq", "type", "text", "data").in_bulk(entry_ids.values())
    passages = rows.passages_of(entries.values())
    names = rows.file_names([entry_ids[pk] for pk, place in places.items() if place == Place.FILES])
    hits = []
    for pk, place in places.items():
        chat = chats.get(UUID(pk))
        entry = entries.get(entry_ids.get(pk, 0))
        if chat and place == Place.TITLE:
            hits.append(Hit(chat, place, marking.marked(terms, chat.title)))
        elif chat and entry and place == Place.FILES:
            hits.append(Hit(chat, place, marking.names_with(terms, names.get(entry.pk, [])), entry))
        elif chat and entry:
            passage, snippet = marking.snippet(terms, passages[entry.pk])
            is_attachment = passage in shown.attachment_names(entry)
            hits.append(Hit(chat, Place.ATTACHMENT if is_attachment else place, snippet, entry))
    return hits
