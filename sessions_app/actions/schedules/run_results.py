"""What a run's turn came to. In doubt, a run is not quiet."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils.text import Truncator

from review_app.errors import Code
from review_app.models.changes import Coverage
from sessions_app.models import Entry, Mode, Session, Step, Turn
from sessions_app.models.payloads import NoteKind
from sessions_app.models.schedule import ScheduledRun
from sessions_app.record.family import with_helper_chats
from sessions_app.tools.memory import recall

State = ScheduledRun.State
ANSWER_CHARACTERS = 300


@dataclass(frozen=True)
class RunResult:
    state: State
    summary: str


def of(chat: Session) -> RunResult:
    turn = chat.turns.earliest("seq")
    steps = Step.objects.filter(turn__session__in=with_helper_chats(chat))
    changes = _changes(chat, turn, steps.filter(state=Step.State.SETTLED))
    if turn.state == Turn.State.FAILED:
        return _result(State.FAILED, turn.error, changes)
    if turn.state == Turn.State.STOPPED:
        cause = "You stopped it." if turn.stop_requested else "Oda was shut down while it ran."
        return _result(State.STOPPED, cause, changes)
    answer = Truncator(" ".join(turn.last_answer()[: 4 * ANSWER_CHARACTERS].split())).chars(ANSWER_CHARACTERS)
    if steps.filter(refusal__in=[Code.NOBODY_TO_ASK, Code.AUTO_REVIEW]).exists():
        return _result(State.BLOCKED, "A step was refused, since nobody could approve it.", changes, answer)
    if changes:
        return _result(State.CHANGED, changes, answer)
    return RunResult(State.QUIET, answer)


def _result(state: State, *sentences: str) -> RunResult:
    return RunResult(state, " ".join(filter(None, sentences)))


def _changes(chat: Session, turn: Turn, settled: QuerySet[Step]) -> str:
    """Empty if there are none."""
    tools_used = set(settled.values_list("tool", flat=True))
    sentences = [_changed_files(chat, turn, tools_used)]
    if turn.change_set and turn.change_set.seen_changes.filter(is_safety_copy=True).exclude(command=None).exists():
        sentences.append("It changed ignored files.")
    if any(step.card.get("note_id") for step in settled.filter(tool__in=recall.TOOL_NAMES)):
        sentences.append("It changed your notes.")
    if "present" in tools_used:
        sentences.append("It delivered files.")
    notes = turn.entries.filter(type=Entry.Type.NOTE, shown=True)
    if any(note.as_note.kind == NoteKind.GIT for note in notes):
        sentences.append("A branch or the stash changed.")
    return " ".join(filter(None, sentences))


def _changed_files(chat: Session, turn: Turn, tools_used: set[str]) -> str:
    card = turn.change_set
    if card and card.total_files:
        return _counts(card.total_files, card.added, card.removed)
    if worktree := chat.worktree:
        return _counts(worktree.changed_files, worktree.added, worktree.removed)
    is_recorded = card and not card.problem and card.coverage in (Coverage.REPOSITORY, Coverage.FOLDER)
    if is_recorded or chat.mode == Mode.READ_ONLY or not tools_used - {Step.THINK}:
        return ""
    return "Oda could not record the folder, so files may have changed."


def _counts(files: int, added: int, removed: int) -> str:
    if not files:
        return ""
    return f"Edited {files:,} file{pluralize(files)}, +{added:,} -{removed:,}."
