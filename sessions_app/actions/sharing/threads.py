"""In a shared chat, a line comment starts a thread. The owner picks those that the agent is to hear."""

from django.contrib.auth.models import User

from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from review_app.models import Comment
from sessions_app import record
from sessions_app.actions.conversation import comments
from sessions_app.models import Session, Version
from sessions_app.models.sharing import Remark, Thread
from sessions_app.record import announce

MOST_THREADS = 500
MOST_REMARKS = 100
PICKED_CHARACTERS = 20_000


def start(
    version: Version, seqs: tuple[int, int], diff: FileDiff, lines: comments.Lines, author: User, text: str
) -> None:
    """`seqs` are those of the review's first and last turn."""
    chat = version.session
    quote = comments.checked_quote(diff, lines)
    with record.locked(chat):
        if chat.threads.count() >= MOST_THREADS:
            raise Refusal(f"This chat has {MOST_THREADS} threads already. Reply to one of them.")
        thread = chat.threads.create(
            version=version,
            first_seq=seqs[0],
            last_seq=seqs[1],
            file_key=diff.key,
            path=diff.name,
            content=diff.after if lines.side == Comment.Side.NEW else diff.before,
            quote=quote,
            **lines._asdict(),
        )
        remark = reply(thread, author, text)
        # The owner's own comment goes with their next message, as in a chat that is not shared.
        if author.pk == chat.owner_id:
            pick(thread, through=remark.pk)


def reply(thread: Thread, author: User, text: str) -> Remark:
    text = comments.checked_text(text)
    with record.locked(thread.chat):
        _require_still_there(thread)
        if thread.remarks.count() >= MOST_REMARKS:
            raise Refusal(f"This thread has {MOST_REMARKS} comments already. Start another on the same lines.")
        announce.changed(thread.chat)
        return thread.remarks.create(author=author, text=text)


def delete_remark(chat: Session, remark: Remark) -> None:
    """A thread goes with its last remark. What the owner has picked stays in their message box."""
    with record.locked(chat):
        Remark.objects.filter(pk=remark.pk).delete()
        chat.threads.filter(pk=remark.thread_id, remarks=None).delete()
        announce.changed(chat)


def resolve(thread: Thread, by: User) -> None:
    Thread.objects.filter(pk=thread.pk).update(resolved_by=by.username)
    announce.changed(thread.chat)


def reopen(thread: Thread) -> None:
    Thread.objects.filter(pk=thread.pk).update(resolved_by="")
    announce.changed(thread.chat)


def pick(thread: Thread, through: int) -> None:
    """Puts it into the message box, up to the last remark that the owner had seen. No later reply slips in."""
    chat = thread.chat
    with record.locked(chat):
        _require_still_there(thread)
        text = in_words(chat, list(thread.remarks.filter(pk__lte=through).select_related("author")))
        if not text:
            raise Refusal("That comment has been deleted. Read the thread again.")
        if len(text) > PICKED_CHARACTERS:
            raise Refusal(f"The thread is longer than {PICKED_CHARACTERS:,} characters. Sum it up in a message.")
        put_back(thread)
        comments.require_room(chat)
        thread.picked_text = text
        thread.save(update_fields=["picked_text"])
        comments.give_back(chat, [thread.as_picked])


def put_back(thread: Thread) -> None:
    """Takes it out of the message box."""
    comments.unsent(thread.chat).filter(**thread.as_picked).delete()
    announce.changed(thread.chat)


def in_words(chat: Session, remarks: list[Remark]) -> str:
    """The agent is told who said what, unless the owner alone has spoken."""
    if all(remark.author_id == chat.owner_id for remark in remarks):
        return "\n".join(remark.text for remark in remarks)
    return "\n".join(map(str, remarks))


def _require_still_there(thread: Thread) -> None:
    if not Thread.objects.filter(pk=thread.pk).exists():
        raise Refusal("This thread has been deleted. Start a new one.")
