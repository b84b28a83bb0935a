"""The sidebar's search: a person's own chats in every workspace, by name and then by content, as they type."""

from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.safestring import SafeString

from sessions_app.history.index import owner_scope
from sessions_app.history.matching import Search
from sessions_app.history.snippets import around
from sessions_app.history.words import Phrase
from sessions_app.models import Entry, Session

# A sidebar is narrow, and the match has to stay in view.
LEAD = 30


@dataclass(frozen=True)
class Hit:
    chat: Session
    snippet: SafeString
    entry: Entry | None = None
    """None when it is the chat's name that matched."""

    @property
    def url(self) -> str:
        return (self.entry or self.chat).get_absolute_url()


def search(user: User, query: str, limit: int = 30) -> list[Hit]:
    phrase = Phrase.being_typed(query)
    if not phrase.tokens:
        return []
    chats = Session.objects.filter(owner=user)
    hits = _by_name(phrase, chats, limit)
    if len(hits) < limit:
        others = chats.exclude(pk__in=[hit.chat.pk for hit in hits])
        hits += _by_content(Search(phrase, others, owner_scope(user.pk), one_a_chat=True), limit - len(hits))
    return hits


def _by_name(phrase: Phrase, chats: QuerySet[Session], limit: int) -> list[Hit]:
    titles = chats.order_by("-updated").values_list("pk", "title")
    matches = ((pk, snippet.as_html()) for pk, title in titles if (snippet := around(phrase, title, LEAD)))
    snippets: dict[UUID, SafeString] = dict(islice(matches, limit))
    found = chats.select_related("workspace").in_bulk(snippets)
    return [Hit(found[pk], snippet) for pk, snippet in snippets.items() if pk in found]


def _by_content(search: Search, limit: int) -> list[Hit]:
    ids = search.strongest(limit)
    found = Entry.objects.select_related("session__workspace").defer("data", "replaces", "cites").in_bulk(ids)
    return [
        Hit(entry.session, snippet.as_html(), entry)
        for entry in map(found.get, ids)
        if entry and (snippet := around(search.phrase, entry.text, LEAD))
    ]
