"""Ending a turn, whether its runner does so or it was found abandoned. It works from the rows alone."""

import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from review_app import recording
from review_app.errors import Refusal
from sessions_app.actions import announce, leases, queue, record
from sessions_app.models import Approval, Entry, Job, Session, Step, Turn
from sessions_app.models.lease import lease_end
from sessions_app.sandbox.policy import recording_access

ABORTED = "Error: tool call aborted"
UNKNOWN = "Error: Oda was interrupted during this step, so its outcome is unknown. Check before you repeat it."
INTERRUPTED = "Oda was interrupted before this turn ended. What it had done is recorded here. Continue to go on."
LATE_CARD = " The card was made afterwards, so it also holds any edits of yours from the meantime."
JOB_GOES_ON = (
    "A background job was still running when this turn ended. "
    "What its commands change between turns is on no card, and cannot be restored."
)
# After this long, differences in the folder are more likely the person's later work than the turn's.
STILL_FRESH = timedelta(minutes=2)


def close_abandoned(turn: Turn) -> None:
    """Takes over a lapsed lease, so that the old runner can write nothing more should it wake up."""
    token, now = uuid.uuid4(), timezone.now()
    if not leases.held(turn).filter(lease_until__lt=now).update(lease_token=token, lease_until=lease_end()):
        return
    turn.lease_token = token
    is_fresh = now - turn.lease_until <= STILL_FRESH
    record_changes(turn, journal_only=not is_fresh)
    caveat = LATE_CARD if is_fresh and turn.change_set and turn.change_set.total_files else ""
    close(turn, Turn.State.FAILED, INTERRUPTED + caveat, unfinished=Step.State.UNKNOWN)


def record_changes(turn: Turn, *, journal_only: bool = False) -> None:
    if turn.change_set:
        recording.finish(turn.change_set, recording_access(turn.session), journal_only=journal_only)


def close(turn: Turn, state: Turn.State, error: str = "", unfinished: Step.State = Step.State.STOPPED) -> None:
    chat = turn.session
    with record.locked(chat):
        row = leases.held(turn).first()
        if row is None:
            return
        row.revision += 1
        steps = [*abort(row.steps.all(), row, unfinished), *_never_started(row)]
        results = [record.result(step) for step in steps if step.call_seq]
        record.append(chat, row.version_id, [*results, *_partial_answer(row), *_unrecorded_jobs(row)], row)
        row.state, row.error, row.draft, row.ended = state, error, {}, timezone.now()
        row.save(update_fields=["state", "error", "draft", "ended", "revision"])
        paused = chat.queue_paused or state != Turn.State.COMPLETED
        Session.objects.filter(pk=chat.pk).update(queue_paused=paused, updated=row.ended)
        if not paused:
            _go_on(chat)
        announce.changed(chat)


def _go_on(chat: Session) -> None:
    try:
        with transaction.atomic():
            queue.start_next(chat)
    except Refusal:
        # The message stays in the queue, and Resume gives the reason.
        Session.objects.filter(pk=chat.pk).update(queue_paused=True)


def abort(steps: QuerySet[Step], turn: Turn, state: Step.State = Step.State.STOPPED) -> list[Step]:
    """Ends those of the steps that are still under way."""
    unfinished = list(steps.filter(state=Step.State.RUNNING).order_by("pk"))
    Approval.objects.filter(step__in=unfinished, answer="").update(answer=Approval.Answer.CANCEL)
    for step in unfinished:
        step.state, step.revision, step.ended = state, turn.revision, timezone.now()
        if step.tool == Step.THINK:
            step.state, step.result = Step.State.STOPPED, turn.draft.get("reasoning", "")
        else:
            # What it printed so far stays readable.
            step.card = {"output": step.result} if step.result else {}
            step.result = UNKNOWN if state == Step.State.UNKNOWN else ABORTED
        step.save()
    return unfinished


def _never_started(turn: Turn) -> list[Step]:
    started = turn.steps.exclude(call_seq=None).values("call_seq")
    calls = list(turn.entries.filter(type=Entry.Type.CALL).exclude(seq__in=started).order_by("seq"))
    if not calls:
        return []
    after_seq = turn.entries.filter(shown=True).latest("seq").seq
    steps = [Step.for_call(turn, call, after_seq) for call in calls]
    for step in steps:
        step.state, step.result, step.revision, step.ended = Step.State.STOPPED, ABORTED, turn.revision, timezone.now()
    return Step.objects.bulk_create(steps)


def _partial_answer(turn: Turn) -> list[Entry]:
    text = turn.draft.get("text", "")
    data = {"reply": turn.draft.get("reply")}
    return [Entry(type=Entry.Type.ANSWER, text=text, data=data, shown=True)] if text.strip() else []


def _unrecorded_jobs(turn: Turn) -> list[Entry]:
    jobs = Job.objects.filter(session=turn.session_id, state=Job.State.RUNNING, started__gte=turn.started)
    return [record.note("job", JOB_GOES_ON, shown=True)] if turn.change_set_id and jobs.exists() else []
