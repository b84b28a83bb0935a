"""Tells the agent, before a turn, which files and which memory notes have changed since it last heard."""

from pathlib import Path

from review_app.diffs import drift
from review_app.state import State
from review_app.storage.files import display
from review_app.visible import first_of
from sessions_app import record
from sessions_app.agents.protocol import Assignment, Recorder
from sessions_app.executors import in_thread
from sessions_app.models import Entry, Session, Step, Turn, Version
from sessions_app.models.payloads import NoteKind
from sessions_app.record import file_records
from sessions_app.runner.stage import Stage
from sessions_app.sandbox.policy import recording_access
from sessions_app.tools.memory import recall

NAMED_FILES = 30


class Briefing(Stage):
    async def before_turn(self, assignment: Assignment, recorder: Recorder) -> None:
        if not assignment.only_compact:
            await recorder.record(await in_thread(_notes_for, self.turn, assignment.version))


def differing_files(version: Version) -> list[str]:
    """Lists the files that are not as this version of the chat left them."""
    return _names(version, _differing(version))


def _differing(version: Version) -> dict[Path, State]:
    chat = version.session
    if not chat.workspace_id or chat.parent_id:
        return {}
    access = recording_access(chat)
    if not access.workspace.is_dir():
        return {}
    return drift.differing(file_records.of_version(version), access)


def _names(version: Version, found: dict[Path, State]) -> list[str]:
    if not found:
        return []
    workspace = recording_access(version.session).workspace
    return sorted(display(workspace, path) for path in found)


def _notes_for(turn: Turn, version: Version) -> list[Entry]:
    chat = turn.session
    has_no_past = chat.last_seq == 1 and not chat.branched_from_id
    if has_no_past:
        return _about_memory(chat, version)
    return _about_files(turn, version) + _about_memory(chat, version)


def _about_memory(chat: Session, version: Version) -> list[Entry]:
    text = recall.changes_since_the_beginning(chat) or recall.AS_AT_FIRST
    told = _last_told(version, NoteKind.MEMORY)
    believed = told.text if told else recall.AS_AT_FIRST
    if text != believed or _has_used_memory_since(version, told):
        return [record.note(NoteKind.MEMORY, text)]
    return []


def _has_used_memory_since(version: Version, told: Entry | None) -> bool:
    """Whether a memory step ran since. The person may have undone it, which the model would not know."""
    steps = Step.objects.filter(turn__in=version.path_turns(), tool__in=recall.TOOL_NAMES, state=Step.State.SETTLED)
    if told:
        steps = steps.filter(started__gt=told.created)
    return steps.exists()


def _about_files(turn: Turn, version: Version) -> list[Entry]:
    found = _differing(version)
    if not found or turn.change_set is None:
        return []
    drift.note_sightings(turn.change_set, found)
    listed = ", ".join(first_of(_names(version, found), NAMED_FILES))
    text = (
        f"These files are not as this version of the chat left them: {listed}. Read them again before you rely on them."
    )
    return [record.note(NoteKind.DRIFT, text)]


def _last_told(version: Version, kind: NoteKind) -> Entry | None:
    """Returns the newest note of a kind, or None once a summary may have taken its place."""
    for entry in version.path_entries().filter(type__in=[Entry.Type.NOTE, Entry.Type.SUMMARY]).reverse():
        if entry.type == Entry.Type.SUMMARY:
            break
        if entry.as_note.kind == kind:
            return entry
    return None
