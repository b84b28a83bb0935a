"""Edit, rewind and retry: each cuts a new version from just before a prompt, all in one transaction."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Max
from django.db.models.functions import Coalesce

from review_app.errors import Refusal
from review_app.models import Consent, Report, Restore
from review_app.restoring.selection import Selection
from sessions_app import record
from sessions_app.actions.conversation import attachments, chats, comments, planning, queue
from sessions_app.actions.files import restore_previews, restores
from sessions_app.models import Entry, Job, Reminder, Session, Terminal, Turn, Version
from sessions_app.models.chat import title_from
from sessions_app.models.payloads import NoteKind
from sessions_app.runner import checkouts, jobs, limits, turns
from sessions_app.runner.terminal import shell

MAX_DEPTH = 256


@dataclass(frozen=True)
class Point:
    """A prompt on the path of the version that the person is looking at."""

    viewed: Version
    turn: Turn
    prompt: Entry


def point(viewed: Version, turn: Turn | None) -> Point:
    if viewed.session.parent_id:
        raise Refusal("subagent Sessions cannot be branched")
    turns.require_idle(viewed.session, "branching")
    if turn is None or turn.kind != Turn.Kind.PROMPT:
        raise Refusal("the point must be a prompt of this chat: a message that you sent and that opened a turn")
    return Point(viewed, turn, viewed.session.entries.get(seq=turn.seq))


def already_cut(chat: Session, token: UUID | None) -> Version | None:
    return chat.versions.filter(request_token=token).first() if token else None


def check_edit(at: Point, text: str) -> None:
    if not text.strip():
        raise Refusal("an edited prompt must include non-whitespace text")
    limits.check_message(text, at.prompt.attachments)


def edit(at: Point, text: str, files: Selection | None = None, token: UUID | None = None) -> Version:
    check_edit(at, text)
    return _cut(at, Version.Kind.EDIT, _sent_again(at.prompt, text), files, token)


def rewind(at: Point, files: Selection | None = None, token: UUID | None = None) -> Version:
    """Without `files` there is no restore, and no report."""
    return _cut(at, Version.Kind.REWIND, None, files, token)


def rewind_unasked(at: Point, *, restore: bool, commands: bool) -> tuple[Version, Report, list[str]]:
    """Rewinds as the dialog would with these ticks. Returns the version, what was restored, and any warnings."""
    if not restore:
        return rewind(at), Report(), []
    preview = restore_previews.at_message(at.viewed, at.turn)
    consents = [Consent.STEPS, Consent.COMMANDS] if commands else [Consent.STEPS]
    version = rewind(at, Selection(consents=consents) if preview.items else None)
    note = version.entries.exclude(restore=None).first()
    return version, note.restore.report() if note and note.restore else Report(), list(preview.problems)


def retry(viewed: Version, token: UUID | None = None) -> Version:
    at = point(viewed, viewed.path_turns().filter(kind=Turn.Kind.PROMPT).last())
    return _cut(at, Version.Kind.RETRY, _sent_again(at.prompt, at.prompt.typed_text), None, token)


def _sent_again(prompt: Entry, text: str) -> Entry:
    return record.message(text, prompt.attachments, comments=prompt.as_message.comments)


def latest_showing(turn: Turn) -> Version:
    """Of the versions whose path holds this turn, the one that was last worked in."""
    by_work = turn.session.versions.annotate(worked=Coalesce(Max("turns__started"), "created")).order_by("-worked")
    return next(
        version
        for version in by_work.defer("returned")
        if version.pk == turn.version_id or dict(version.lineage).get(turn.version_id, 0) > turn.seq
    )


def switch(version: Version) -> None:
    with record.locked(version.session):
        turns.require_idle(version.session, "switching versions")
        chats.update(version.session, current_number=version.number)


def what_ends(chat: Session) -> list[str]:
    """Names the jobs, helpers, reminders and terminal that a new version would stop."""
    running = chat.jobs.filter(state=Job.State.RUNNING, stop_requested=False).order_by("pk")
    reminders = Reminder.objects.filter(version__session=chat).order_by("due")
    named = [("helper" if job.helper_id else "job", job.description) for job in running]
    named += [("reminder", reminder.message) for reminder in reminders]
    terminal = ["the terminal"] if Terminal.running(session=chat, stop_requested=False).exists() else []
    return [f"the {kind} “{title_from(words)}”" for kind, words in named] + terminal


def _cut(at: Point, kind: str, opening: Entry | None, files: Selection | None, token: UUID | None) -> Version:
    if files is None:
        return _save_cut(at, kind, opening, None, token)
    chat = at.viewed.session
    # The new version's turn waits for the checkout like any other, so its card starts from the restored files.
    with checkouts.held_against_other_chats(chat, "a restore"):
        if twin := already_cut(chat, token):
            return twin
        restore = restore_previews.at_message(at.viewed, at.turn).prepare(files)
        version = _save_cut(at, kind, opening, restore, token)
        checkouts.wait_for_helper_chats(chat)
        restores.carry_out(chat, restore)
    return version


def _save_cut(at: Point, kind: str, opening: Entry | None, restore: Restore | None, token: UUID | None) -> Version:
    chat = at.viewed.session
    with record.locked(chat):
        if twin := already_cut(chat, token):
            return twin
        turns.require_idle(chat, "branching")
        endings = what_ends(chat)
        unsent = []
        if kind == Version.Kind.REWIND:
            comments.give_back(chat, at.prompt.as_message.comments)
            unsent.append((at.prompt.typed_text, at.prompt.attachments))
        unsent += [(message.text, message.attachments) for message in queue.clear(chat)]
        version = _new_version(at, kind, token, attachments.returnable(chat.owner, unsent) if unsent else {})
        if endings:
            text = f"The new version ended {', '.join(endings)}."
            record.append(chat, version.pk, [record.note(NoteKind.ENDED, text, shown=True)])
        jobs.stop_background_work(chat)
        shell.stop(chat, "The chat went on in a new version.")
        chats.update(chat, current_number=version.number, version_count=version.number, queue_paused=False)
        planning.go_back_to(chat, at.turn)
        if restore:
            restores.note(version, restore, NoteKind.RESTORE)
        if opening:
            turns.open_turn(chat, version, opening)
    return version


def _new_version(at: Point, kind: str, token: UUID | None, returned: dict[str, Any]) -> Version:
    chat = at.viewed.session
    holder = at.turn.version
    if at.turn.opens_version and holder.parent_id:
        # Another version of the same message is a sibling, so retrying often never makes the chain deeper.
        lineage = holder.lineage
    else:
        lineage = [*holder.lineage, [holder.pk, at.turn.seq]]
    if len(lineage) > MAX_DEPTH:
        raise Refusal(
            f"this version is already {MAX_DEPTH} cuts deep; use Branch into a new conversation, and go on from there"
        )
    return chat.versions.create(
        number=chat.version_count + 1,
        kind=kind,
        parent_id=lineage[-1][0],
        cut_seq=lineage[-1][1],
        lineage=lineage,
        returned=returned,
        request_token=token,
    )
