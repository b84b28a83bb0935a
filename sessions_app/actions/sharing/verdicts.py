"""A reviewer approves or asks for changes. A verdict keeps what they could see, to tell later what has changed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Max
from django.utils import timezone
from django.utils.crypto import salted_hmac

from review_app.errors import Refusal
from review_app.git.commit_plan import CommitItem, Take, state_of
from review_app.models import ChangedFile, FileWrite, Restore
from review_app.state import ABSENT, State
from sessions_app import record
from sessions_app.models import Session, Version
from sessions_app.models.sharing import Verdict
from sessions_app.record import announce, file_records

NOTE_CHARACTERS = 5000


def recorded_files(version: Version) -> dict[str, str]:
    """A mark for each file, by name, as the version's cards and restores left it."""
    return {name: _mark(state) for name, (_path, state) in _last_states(version).items()}


def _last_states(version: Version) -> dict[str, tuple[Path, State]]:
    records = file_records.of_version(version)
    on_cards = ChangedFile.objects.filter(change_set__in=records.change_sets_on_path.exclude(finished=None))
    restored = FileWrite.objects.filter(restored_file__restore__in=records.restores_on_path).exclude(landed=None)
    changes = [
        *on_cards.order_by().values_list("change_set__finished", "name", "path", "after"),
        *restored.values_list("landed", "restored_file__name", "path", "after"),
    ]
    changes.sort(key=itemgetter(0))
    return {name: (path, state) for _when, name, path, state in changes}


def fingerprint(files: dict[str, str]) -> str:
    """Salted, since a reviewer could otherwise test guesses at a file that is not shared."""
    return salted_hmac("reviewed files", json.dumps(files, sort_keys=True), algorithm="sha256").hexdigest()


def _mark(state: State) -> str:
    return f"{state.git_mode:o} {state.digest[:32]}"


def give(version: Version, reviewer: User, *, approves: bool, note: str, seen: str) -> None:
    """`seen` is the files' fingerprint from when the reviewer began to answer."""
    chat = version.session
    if len(note) > NOTE_CHARACTERS:
        raise Refusal(f"The note is longer than {NOTE_CHARACTERS:,} characters. Shorten it, or comment on lines.")
    given = timezone.now()
    files = recorded_files(version)
    if fingerprint(files) != seen:
        raise Refusal("Files have changed since you opened this. Close it, look at the new changes, then answer.")
    fields = {"approves": approves, "note": note.strip(), "version_number": version.number, "files": files}
    with record.locked(chat):
        chat.verdicts.update_or_create(reviewer=reviewer, defaults=fields | {"given": given})
        chat.shares.filter(person=reviewer).update(asked=None)
        announce.changed(chat)
        announce.account_changed(reviewer.pk)


@dataclass(frozen=True)
class Standing:
    verdict: Verdict
    is_behind: bool
    """Files have changed since."""
    changed_names: Sequence[str] = ()


def by_the_record(chat: Session) -> list[Standing]:
    """Quick enough for a page. It knows of turns and restores, but not of edits made outside the chat."""
    verdicts = list(chat.verdicts.select_related("reviewer").defer("files").order_by("given"))
    if not verdicts:
        return []
    times = _times_of_last_changes(chat)
    return [Standing(verdict, any(time > verdict.given for time in times)) for verdict in verdicts]


def _times_of_last_changes(chat: Session) -> list[datetime]:
    by_turn = chat.turns.filter(change_set__total_files__gt=0).aggregate(at=Max("change_set__finished"))
    restores = Restore.objects.filter(chat_key=chat.pk, outside_checkout=False)
    by_restore = FileWrite.objects.filter(restored_file__restore__in=restores).aggregate(at=Max("landed"))
    return [time for time in (by_turn["at"], by_restore["at"]) if time]


def before_commit(chat: Session, items: Sequence[CommitItem]) -> list[Standing]:
    """Holds each verdict against the files as they are on disk, whoever changed them."""
    verdicts = list(chat.verdicts.select_related("reviewer").order_by("given"))
    if not verdicts:
        return []
    now = {name: _mark(_on_disk(*last)) for name, last in _last_states(chat.current_version()).items()}
    now |= {item.name: _mark(item.on_disk) for item in items if item.take != Take.NOTHING and not item.is_someone_elses}
    standings = []
    for verdict in verdicts:
        changed = sorted(name for name in now.keys() | verdict.files if now.get(name) != verdict.files.get(name))
        standings.append(Standing(verdict, bool(changed), changed))
    return standings


def _on_disk(path: Path, recorded: State) -> State:
    if recorded.is_repository:
        return recorded
    try:
        return state_of(path, like=recorded)
    except OSError:
        return ABSENT
