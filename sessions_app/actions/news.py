"""What the model must be told besides its own results."""

from collections.abc import Sequence

from django.db.models import QuerySet

from review_app import drift
from review_app.models import ChangeSet, Restore
from sessions_app.actions import queue, record
from sessions_app.models import Entry, Job, Session, Version
from sessions_app.sandbox.policy import recording_access

NAMED_FILES = 30


def is_waiting(chat: Session) -> bool:
    steering = chat.queue.filter(waiting=True, steering=True).values("pk")
    return steering.union(_ended_jobs(chat).values("pk"), all=True).exists()


def take_steering(chat: Session) -> list[Entry]:
    return [
        queue.take(message, "steering") for message in chat.queue.filter(waiting=True, steering=True).order_by("pk")
    ]


def take_ended_jobs(chat: Session) -> list[Entry]:
    jobs = list(_ended_jobs(chat).order_by("pk"))
    Job.objects.filter(pk__in=[job.pk for job in jobs]).update(reported=True)
    return [record.note("job", f"Job {job.pk} ({job.description}) is {job.state}. {job.outcome}") for job in jobs]


def _ended_jobs(chat: Session) -> QuerySet[Job]:
    return chat.jobs.filter(reported=False).exclude(state=Job.State.RUNNING)


def differing_files(version: Version) -> list[str]:
    """The files that are not as this version of the chat left them."""
    chat = version.session
    if not chat.workspace_id or chat.parent_id:
        return []
    on_path = version.path_turns().exclude(change_set=None).order_by().values("change_set")
    change_sets = ChangeSet.objects.filter(chat_key=chat.pk)
    restores = Restore.objects.filter(
        pk__in=version.path_entries().filter(shown=True, restore__isnull=False).values("restore")
    )
    return drift.differing(
        change_sets.filter(pk__in=on_path), change_sets.exclude(pk__in=on_path), restores, recording_access(chat)
    )


def about_files(version: Version, context: Sequence[Entry]) -> list[Entry]:
    names = differing_files(version)
    more = f", and {len(names) - NAMED_FILES} more" if len(names) > NAMED_FILES else ""
    text = (
        f"These files are not as this version of the chat left them: {', '.join(names[:NAMED_FILES])}{more}. "
        "Read them again before you rely on them."
    )
    last_told = next((entry.text for entry in reversed(context) if entry.data.get("kind") == "drift"), "")
    return [record.note("drift", text)] if names and text != last_told else []
