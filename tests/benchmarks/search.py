"""Search against its budgets: `python -m tests.benchmarks.search [ENTRIES ...] [--cpu]`.

It takes the hardest case, in which every entry is in reach. It times whole lookups with their snippets and labels, and
whole answers to the search dialog with their HTML. `--cpu` counts only this process's CPU time, for a busy machine.
With TEST_DATABASE_URL set it runs in that PostgreSQL database, which should be an empty one.
"""

import itertools
import json
import random
import statistics
import string
import sys
import time
import uuid
from datetime import timedelta

from tests.benchmarks import progress
from tests.benchmarks.harness import set_up_django

ENTRIES_A_CHAT = 500
VOCABULARY = 50_000
PERIOD = timedelta(days=365)
TYPES_IN_A_TURN = ["message", "result", "result", "result", "answer", "result", "result", "result", "result", "answer"]


def measure(entries: int, clock) -> dict:
    set_up_django()
    from django.contrib.auth.models import User
    from django.db import connection

    from sessions_app.history import index

    user = User.objects.create_user(f"benchmark-{uuid.uuid4().hex}")
    samples = _write_chats(user, entries)
    with progress.ticking("Indexing"):
        indexing = _milliseconds(clock, index.catch_up, user.chats.all())
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM ANALYZE")  # As autovacuum would have, while the chats were made.
    times = _time_searches(user, samples, clock)
    return {
        "entries": entries,
        "database": connection.vendor,
        "indexed a second": round(entries / indexing * 1000),
        "median ms": {kind: round(statistics.median(ms), 1) for kind, ms in times.items()},
        "p95 ms": {kind: round(sorted(ms)[len(ms) * 95 // 100], 1) for kind, ms in times.items()},
        "slowest ms": {kind: round(max(ms), 1) for kind, ms in times.items()},
    }


def _time_searches(user, samples, clock) -> dict:
    """The milliseconds of each query, by its kind."""
    from django.test import RequestFactory

    from sessions_app.history import searches
    from sessions_app.history.reach import Reach
    from sessions_app.models import Step
    from sessions_app.views import finding

    phrases, common, files = samples["phrases"], samples["common"], samples["files"]
    oldest = user.chats.earliest("created")
    reach = Reach(uuid.uuid4(), user.pk, oldest.workspace.path)

    def across(query):
        return searches.across_chats(reach, query)

    def inside(query):
        return searches.inside_chat(reach, Step(), query, str(oldest.pk))

    def typing(query, **filters):
        request = RequestFactory().get("/search/", {"q": query, **filters})
        request.user = user
        return finding.search(request).text

    def typing_with_filters(query):
        return typing(query, workspace=oldest.workspace_id, period="older")

    out_of_order = [" ".join(reversed(phrase.split())) for phrase in phrases[:10]]
    assert all(across(phrase).hits for phrase in phrases)
    assert all("<mark>" in typing(query) for query in out_of_order + files)
    kinds = {
        "typical phrase": (across, phrases),
        "typical word": (across, [phrase.split()[0] for phrase in phrases]),
        "commonest word": (across, [common[0]] * 3),
        "commonest pair": (across, [f"{common[0]} {common[1]}"] * 3),
        "absent word": (across, ["absent0"] * 3),
        "commonest word in one chat": (inside, [common[0]] * 3),
        "sidebar keystroke": (typing, _keystrokes(out_of_order)),
        "keystroke of the commonest words": (typing, _keystrokes([" ".join(common)])),
        "keystroke in quotes": (typing, _keystrokes(f'"{phrase}"' for phrase in phrases[:3])),
        "keystroke of a file's name": (typing, _keystrokes(files)),
        "keystroke with filters": (typing_with_filters, _keystrokes(out_of_order[:3])),
    }
    return {
        kind: [_milliseconds(clock, run, query) for query in progress.counted(f"Searching ({kind})", queries)]
        for kind, (run, queries) in kinds.items()
    }


def _write_chats(user, entries):
    """Words follow Zipf's law, and one entry in twenty is long. Returns some things to search for."""
    from django.utils import timezone

    from sessions_app.models import Session, Version, Workspace

    chance = random.Random(1)
    words = list(dict.fromkeys(_word(chance, rank) for rank in range(VOCABULARY)))
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    files = [f"src/{chance.choice(words[30:60])}/{name}.py" for name in chance.sample(words, 2000)]
    workspace = Workspace.objects.create(owner=user, path="/benchmark")
    phrases = []
    changed = []
    for first in progress.counted("Writing chats", range(0, entries, ENTRIES_A_CHAT)):
        count = min(ENTRIES_A_CHAT, entries - first)
        title = " ".join(chance.choices(words, k=4))
        updated = timezone.now() - PERIOD * (1 - first / entries)
        chat = Session.objects.create(owner=user, workspace=workspace, title=title, last_seq=count, updated=updated)
        lengths = (chance.randint(100, 500) if chance.random() < 0.05 else chance.randint(5, 40) for _ in range(count))
        texts = [chance.choices(words, cum_weights=weights, k=length) for length in lengths]
        _write_entries(Version.objects.create(session=chat), texts)
        changed += _index_changed_files(chat, files, chance)
        phrases += (" ".join(text[: chance.randint(2, 3)]) for text in texts[:40])
    return {"phrases": chance.sample(phrases, 40), "common": words[:3], "files": chance.sample(changed, 2)}


def _write_entries(version, texts):
    """In SQL, since making a million model instances would take longer than all the rest."""
    from django.db import connection, transaction

    rows = []
    for seq, (kind, words) in enumerate(zip(itertools.cycle(TYPES_IN_A_TURN), texts), 1):
        text = " ".join(words)
        if seq % len(TYPES_IN_A_TURN) == 0:
            text = f"**{words[0]}** {' '.join(words[1:])}"
        rows.append((version.session_id.hex, version.pk, seq, kind, text))
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            """INSERT INTO sessions_app_entry
               (session_id, version_id, seq, type, text, data, shown, replaces, cites, created)
               VALUES (%s, %s, %s, %s, %s, '{}', true, '[]', '[]', CURRENT_TIMESTAMP)""",
            rows,
        )


def _index_changed_files(chat, files, chance):
    """As if every other turn had changed two files. Returns the names of one turn's."""
    from sessions_app.history import rows
    from sessions_app.history.dialects import FILES, dialect

    prompts = list(chat.entries.filter(type="message").values_list("pk", flat=True))[::2]
    names = {pk: chance.sample(files, 2) for pk in prompts}
    dialect().store(FILES, {pk: rows.for_files(names[pk], chat.pk, chat.owner_id) for pk in prompts})
    return names[prompts[0]]


def _word(chance, rank):
    return "".join(chance.choices(string.ascii_lowercase, k=3 if rank < 30 else chance.randint(4, 10)))


def _keystrokes(queries):
    return [query[:end] for query in queries for end in range(1, len(query) + 1)]


def _milliseconds(clock, work, argument):
    started = clock()
    work(argument)
    return (clock() - started) * 1000


if __name__ == "__main__":
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    sizes = [argument for argument in sys.argv[1:] if argument != "--cpu"]
    for size in sizes or ["100000"]:
        print(json.dumps(measure(int(size), clock), indent=2))
