"""Phrase search against its budget: `python -m tests.benchmarks.search [ENTRIES ...]`.

It takes the hardest case, in which every entry is in reach, and times whole lookups with their snippets and labels.
With TEST_DATABASE_URL set it runs in that PostgreSQL database, which should be an empty one.
"""

import itertools
import json
import random
import statistics
import string
import sys
import uuid

from tests.benchmarks.harness import milliseconds, set_up_django

ENTRIES_A_CHAT = 500
VOCABULARY = 50_000


def measure(entries: int) -> dict:
    """Median milliseconds for each kind of query."""
    set_up_django()
    from django.contrib.auth.models import User
    from django.db import connection

    from sessions_app.history import index, people, searches
    from sessions_app.history.reach import Reach
    from sessions_app.models import Session, Step, Workspace

    chance = random.Random(1)
    words = list(dict.fromkeys(_word(chance, rank) for rank in range(VOCABULARY)))
    user = User.objects.create_user(f"benchmark-{uuid.uuid4().hex}")
    workspace = Workspace.objects.create(owner=user, path="/benchmark")
    phrases = _write_chats(workspace, entries, words, chance)
    indexing = milliseconds(index.catch_up, user.chats.all())
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM ANALYZE")  # As autovacuum would have, while the chats were made.

    oldest = str(user.chats.earliest("created").pk)
    reach = Reach.of(Session.objects.create(owner=user, workspace=workspace))

    def across(query):
        return searches.across_chats(reach, query)

    def inside(query):
        return searches.inside_chat(reach, Step(), query, oldest)

    def typing(query):
        return people.search(user, query)

    kinds = {
        "typical phrase": (across, phrases),
        "typical word": (across, [phrase.split()[0] for phrase in phrases]),
        "commonest word": (across, [words[0]] * 3),
        "commonest pair": (across, [f"{words[0]} {words[1]}"] * 3),
        "absent word": (across, ["absent0"] * 3),
        "commonest word in one chat": (inside, [words[0]] * 3),
        "sidebar keystroke": (typing, [phrase[:end] for phrase in phrases[:5] for end in range(1, len(phrase) + 1)]),
    }
    times = {kind: [milliseconds(search, query) for query in queries] for kind, (search, queries) in kinds.items()}
    assert all(across(phrase).hits for phrase in phrases)
    return {
        "entries": entries,
        "database": connection.vendor,
        "indexed a second": round(entries / indexing * 1000),
        "median ms": {kind: round(statistics.median(ms), 1) for kind, ms in times.items()},
        "slowest ms": {kind: round(max(ms), 1) for kind, ms in times.items()},
    }


def _word(chance, rank):
    return "".join(chance.choices(string.ascii_lowercase, k=3 if rank < 30 else chance.randint(4, 10)))


def _write_chats(workspace, entries, words, chance):
    """Words follow Zipf's law, and one entry in twenty is long. Returns phrases of two or three words from the text."""
    from sessions_app.models import Entry, Session, Version

    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    phrases = []
    for first in range(0, entries, ENTRIES_A_CHAT):
        count = min(ENTRIES_A_CHAT, entries - first)
        title = " ".join(chance.choices(words, k=4))
        chat = Session.objects.create(owner=workspace.owner, workspace=workspace, title=title, last_seq=count)
        version = Version.objects.create(session=chat)
        lengths = (chance.randint(100, 500) if chance.random() < 0.05 else chance.randint(5, 40) for _ in range(count))
        texts = [chance.choices(words, cum_weights=weights, k=length) for length in lengths]
        Entry.objects.bulk_create(
            Entry(session=chat, version=version, seq=seq, type="message", text=" ".join(text))
            for seq, text in enumerate(texts, 1)
        )
        phrases += (" ".join(text[: chance.randint(2, 3)]) for text in texts[:40])
    return chance.sample(phrases, min(40, len(phrases)))


if __name__ == "__main__":
    for size in sys.argv[1:] or ["100000"]:
        print(json.dumps(measure(int(size)), indent=2))
