"""Every message passes through the queue, so one that was accepted is never lost between two turns."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from review_app.errors import Refusal
from sessions_app.actions import announce, comments, limits, record, turns
from sessions_app.models import Attachment, Entry, QueuedMessage, Session, Version


def send(
    chat: Session,
    version: Version,
    text: str,
    attachments: Sequence[Attachment] = (),
    *,
    steering: bool = False,
    token: UUID | None = None,
) -> None:
    """Starts a turn with the message, or keeps it for the turn that is running."""
    if chat.parent_id:
        raise Refusal("A helper chat takes no messages. Write in the chat that started it.")
    with record.locked(chat):
        if token and chat.queue.filter(request_token=token).exists():
            return
        text = "\n\n".join(filter(str.strip, [text, comments.take(chat)]))
        limits.check_message(text, attachments)
        running = turns.running_turn(chat)
        if running and running.version_id != version.pk:
            raise Refusal("A reply is running in another version of this chat. Stop it, or wait for it to finish.")
        if running and chat.queue.filter(waiting=True).count() >= limits.QUEUED_MESSAGES:
            raise Refusal(f"{limits.QUEUED_MESSAGES} messages are already queued. Remove one, or wait for the turn.")
        chat.attachments.add(*attachments)
        message = chat.queue.create(
            text=text,
            attachments=[attachment.reference for attachment in attachments],
            steering=steering and running is not None,
            request_token=token or uuid4(),
        )
        if not chat.queue.filter(waiting=True).exclude(pk=message.pk).exists():
            _unpause(chat)
        if not running:
            turns.open_turn(chat, version, take(message, "prompt"))
        announce.changed(chat)


def take(message: QueuedMessage, kind: str) -> Entry:
    """The emptied row stays, so that a request repeated later is still known by its token."""
    QueuedMessage.objects.filter(pk=message.pk).update(waiting=False, text="", attachments=[])
    return record.message(message.text, message.attachments, kind)


def start_next(chat: Session) -> None:
    """The chat must be locked and idle."""
    if message := chat.queue.filter(waiting=True).order_by("-steering", "pk").first():
        turns.open_turn(chat, chat.current_version(), take(message, "prompt"))


def resume(chat: Session) -> None:
    with record.locked(chat):
        _unpause(chat)
        if not turns.running_turn(chat):
            start_next(chat)
        announce.changed(chat)


def edit(chat: Session, message_id: int, text: str) -> None:
    with record.locked(chat):
        message = _waiting(chat, message_id)
        limits.check_message(text, message.attachments)
        message.text = text
        message.save(update_fields=["text"])
        announce.changed(chat)


def remove(chat: Session, message_id: int) -> None:
    with record.locked(chat):
        _waiting(chat, message_id).delete()
        announce.changed(chat)


def _waiting(chat: Session, message_id: int) -> QueuedMessage:
    message = chat.queue.filter(pk=message_id, waiting=True).first()
    if message is None:
        raise Refusal("That message has already been sent.")
    return message


def _unpause(chat: Session) -> None:
    if chat.queue_paused:
        chat.queue_paused = False
        chat.save(update_fields=["queue_paused"])
