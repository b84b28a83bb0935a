"""Changing a chat's mode. A job keeps the sandbox that it started in, so narrowing the mode must stop it."""

from sessions_app import record
from sessions_app.models import Job, Mode, Session
from sessions_app.models.payloads import NoteKind
from sessions_app.record import announce
from sessions_app.record.family import with_helper_chats
from sessions_app.sandbox.policy import modes_wider_than, sandbox_mode


def change_mode(chat: Session, mode: str, *, mode_after_plan: str = "") -> None:
    """Sets the mode of a chat and its helper chats. Without `mode_after_plan`, they stop planning."""
    with record.locked(chat):
        is_narrower = sandbox_mode(chat.mode) in modes_wider_than(mode)
        # A second opinion stays Read Only.
        family = with_helper_chats(chat, second_opinions=False)
        rows = Session.objects.filter(pk__in=[member.pk for member in family])
        rows.update(mode=mode, mode_after_plan=mode_after_plan)
        chat.mode = mode
        chat.mode_after_plan = mode_after_plan
        announce.changed(chat)
        if is_narrower:
            for member in family:
                _stop_wider_jobs(member, mode)


def _stop_wider_jobs(chat: Session, mode: str) -> None:
    with record.locked(chat):
        running = chat.jobs.filter(state=Job.State.RUNNING, stop_requested=False)
        jobs = list(running.filter(mode__in=modes_wider_than(mode)).order_by("pk"))
        if not jobs:
            return
        reason = f"It ran with wider access than {Mode(mode).label}, which is now this chat's mode."
        # A note must not come between a running turn's call and its result, so that turn is told between steps.
        is_idle = not chat.running_turn()
        chat.jobs.filter(pk__in=[job.pk for job in jobs]).update(stop_requested=True, outcome=reason, reported=is_idle)
        if is_idle:
            texts = [f"Job {job.pk} ({job.description}) is stopped. {reason}" for job in jobs]
            notes = [record.note(NoteKind.JOB, text, shown=True) for text in texts]
            record.append(chat, chat.current_version().pk, notes)
        announce.changed(chat)
