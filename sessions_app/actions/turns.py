"""Opening and stopping turns."""

import textwrap

from django.utils import timezone

from review_app import recording
from review_app.errors import Refusal
from sessions_app.actions import announce, dispatch, limits, record
from sessions_app.agent import choices
from sessions_app.models import Account, Entry, Session, Turn, Version
from sessions_app.sandbox.policy import chat_access

TITLE_WIDTH = 60


def running_turn(chat: Session) -> Turn | None:
    return chat.turns.filter(state=Turn.State.RUNNING).first()


def require_idle(chat: Session, doing: str) -> None:
    if running_turn(chat):
        raise Refusal(f"stop the running turn before {doing}")


def open_turn(chat: Session, version: Version, opening: Entry, *, here: bool = False) -> Turn:
    """The chat must be locked and idle. With `here` the caller runs the turn itself, and nobody can be asked."""
    account = Account.of(chat.owner)
    choices.require(chat.model_key).connection()
    access = chat_access(chat) if chat.workspace_id else None
    limits.check_tokens(account)
    if not chat.parent_id:
        limits.check_running_turns(account)

    kind = opening.data["kind"]
    works = kind != Turn.Kind.COMPACTION
    previous = version.path_turns().last() or Turn(number=0)
    unfinished = any(todo["status"] != "completed" for todo in previous.todos)
    records = works and not chat.parent_id
    turn = Turn.objects.create(
        session=chat,
        version=version,
        seq=chat.last_seq + 1,
        number=previous.number + works,
        kind=kind,
        opens_version=previous.version_id != version.pk,
        claimed=here,
        attended=not here,
        change_set=recording.open_change_set(chat.owner_id, chat.pk, access) if access and records else None,
        todos=previous.todos if unfinished else [],
        usage=previous.usage,
    )
    record.append(chat, version.pk, [opening], turn)
    chat.title = chat.title or (_title_for(opening) if works else "")
    chat.current_number, chat.updated, chat.archived = version.number, timezone.now(), False
    chat.save(update_fields=["title", "current_number", "updated", "archived"])
    announce.changed(chat)
    if not here:
        dispatch.start(turn.pk)
    return turn


def _title_for(prompt: Entry) -> str:
    words = prompt.text.strip()[:500].partition("\n")[0] or prompt.data["attachments"][0]["name"]
    first, *rest = textwrap.wrap(words, TITLE_WIDTH) or [""]
    return f"{first}…" if rest else first


def compact(chat: Session, version: Version) -> Turn:
    with record.locked(chat):
        require_idle(chat, "compacting")
        if not version.path_turns().exists():
            raise Refusal("There is nothing to compact yet.")
        return open_turn(chat, version, record.note(Turn.Kind.COMPACTION, "The user asked for compaction."))


def stop(chat: Session) -> None:
    with record.locked(chat):
        if chat.turns.filter(state=Turn.State.RUNNING).update(stop_requested=True):
            Session.objects.filter(pk=chat.pk).update(queue_paused=True)
        announce.changed(chat)
