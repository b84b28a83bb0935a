"""What an agent must be told besides its own results: steering, jobs that ended, files that differ, new notes."""

from itertools import takewhile

from django.db.models import QuerySet

from review_app.diffs import drift
from sessions_app import record
from sessions_app.models import Entry, QueuedMessage, Session, Step, Turn, Version
from sessions_app.models.payloads import MessageKind, NoteKind
from sessions_app.record import announce, file_records
from sessions_app.runner import job_reports, turns
from sessions_app.sandbox.policy import recording_access
from sessions_app.tools.memory import recall

NAMED_FILES = 30


def has_updates(chat: Session) -> bool:
    steering = _steering(chat).values("pk")
    return steering.union(job_reports.unreported(chat).values("pk"), all=True).exists()


def take_updates(chat: Session) -> list[Entry]:
    """The chat must be locked."""
    return job_reports.take_notes(chat) + _take_steering(chat)


def _take_steering(chat: Session) -> list[Entry]:
    # Stop has paused the queue, although the turn may not have noticed yet.
    if chat.turns.filter(state=Turn.State.RUNNING, stop_requested=True).exists():
        return []
    ready = takewhile(lambda message: not message.being_edited, _steering(chat).order_by("pk"))
    messages = [turns.take_queued(message, MessageKind.STEERING) for message in ready]
    if messages:
        announce.changed(chat)
    return messages


def _steering(chat: Session) -> QuerySet[QueuedMessage]:
    return chat.queue.filter(waiting=True, steering=True)


def differing_files(version: Version) -> list[str]:
    """The files that are not as this version of the chat left them."""
    chat = version.session
    if not chat.workspace_id or chat.parent_id:
        return []
    access = recording_access(chat)
    if not access.workspace.is_dir():
        return []
    return drift.differing(file_records.of_version(version), access)


def before_turn(chat: Session, version: Version) -> list[Entry]:
    has_no_past = chat.last_seq == 1 and not chat.branched_from_id
    if has_no_past:
        return _about_memory(chat, version)
    return _about_files(version) + _about_memory(chat, version)


def _about_memory(chat: Session, version: Version) -> list[Entry]:
    text = recall.changes_since_the_beginning(chat) or recall.AS_AT_FIRST
    told = _last_told(version, NoteKind.MEMORY)
    believed = told.text if told else recall.AS_AT_FIRST
    if text != believed or _has_used_memory_since(version, told):
        return [record.note(NoteKind.MEMORY, text)]
    return []


def _has_used_memory_since(version: Version, told: Entry | None) -> bool:
    """The person may have undone that step, which leaves the notes as they were and the model believing otherwise."""
    steps = Step.objects.filter(turn__in=version.path_turns(), tool__in=recall.TOOL_NAMES, state=Step.State.SETTLED)
    if told:
        steps = steps.filter(started__gt=told.created)
    return steps.exists()


def _about_files(version: Version) -> list[Entry]:
    names = differing_files(version)
    if not names:
        return []
    listed = ", ".join(names[:NAMED_FILES])
    if len(names) > NAMED_FILES:
        listed += f", and {len(names) - NAMED_FILES} more"
    text = (
        f"These files are not as this version of the chat left them: {listed}. Read them again before you rely on them."
    )
    told = _last_told(version, NoteKind.DRIFT)
    if told and told.text == text:
        return []
    return [record.note(NoteKind.DRIFT, text)]


def _last_told(version: Version, kind: NoteKind) -> Entry | None:
    """None once a summary may have taken the note's place."""
    for entry in version.path_entries().filter(type__in=[Entry.Type.NOTE, Entry.Type.SUMMARY]).reverse():
        if entry.type == Entry.Type.SUMMARY:
            break
        if entry.as_note.kind == kind:
            return entry
    return None
