"""Edit, rewind and retry: each cuts a new version from just before a prompt, all in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Max
from django.db.models.functions import Coalesce

from review_app.errors import Refusal
from review_app.models import Restore
from sessions_app.actions import announce, attachments, chats, dispatch, leases, limits, record, restores, turns
from sessions_app.models import Entry, Session, Turn, Version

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
    limits.check_message(text, at.prompt.data["attachments"])


def edit(at: Point, text: str, files: Sequence[str] | None = None, token: UUID | None = None) -> Version:
    check_edit(at, text)
    return _cut(at, Version.Kind.EDIT, record.message(text, at.prompt.data["attachments"]), files, token)


def rewind(at: Point, files: Sequence[str] | None = None, token: UUID | None = None) -> Version:
    """`files` holds the keys of the files to restore; None asks for no restore and no report."""
    return _cut(at, Version.Kind.REWIND, None, files, token)


def retry(viewed: Version, token: UUID | None = None) -> Version:
    at = point(viewed, viewed.path_turns().filter(kind=Turn.Kind.PROMPT).last())
    return _cut(at, Version.Kind.RETRY, record.message(at.prompt.text, at.prompt.data["attachments"]), None, token)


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


def _cut(at: Point, kind: str, opening: Entry | None, files: Sequence[str] | None, token: UUID | None) -> Version:
    chat = at.viewed.session
    restore = None if files is None else restores.prepare(at.viewed, at.turn, files)
    with record.locked(chat):
        if twin := already_cut(chat, token):
            return twin
        turns.require_idle(chat, "branching")
        version = _new_version(at, kind, token)
        chat.queue.filter(waiting=True).delete()
        chats.stop_background_work(chat)
        chats.update(chat, current_number=version.number, version_count=version.number, queue_paused=False)
        if restore:
            restores.note(version, restore)
        turn = turns.open_turn(chat, version, opening, here=restore is not None) if opening else None
    if restore:
        _restore_then_start(chat, restore, turn)
    return version


def _new_version(at: Point, kind: str, token: UUID | None) -> Version:
    chat, holder = at.viewed.session, at.turn.version
    if at.turn.opens_version and holder.parent_id:
        # Another attempt at the same message is a sibling, so retrying often never makes the chain deeper.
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
        returned=attachments.returnable(at.prompt) if kind == Version.Kind.REWIND else {},
        request_token=token,
    )


def _restore_then_start(chat: Session, restore: Restore, turn: Turn | None) -> None:
    """The turn is held back until the files are in place, so that its card starts from them."""
    if turn:
        leases.held_here.add(turn.lease_token)
    try:
        restores.carry_out(chat, restore)
    finally:
        if turn:
            leases.held(turn).update(claimed=False, attended=True)
            leases.held_here.discard(turn.lease_token)
            dispatch.start(turn.pk)
        announce.changed(chat)
