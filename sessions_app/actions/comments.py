"""Comments on a review wait in the message box, and go to the agent with the next message."""

from django.db.models import QuerySet

from review_app.models import Comment
from sessions_app.actions import announce
from sessions_app.models import Session


def unsent(chat: Session) -> QuerySet[Comment]:
    return Comment.objects.filter(chat_key=chat.pk)


def remove(chat: Session, comment_id: int) -> None:
    unsent(chat).filter(pk=comment_id).delete()
    announce.changed(chat)


def take(chat: Session) -> str:
    """Inside the transaction that accepts the message."""
    comments = list(unsent(chat))
    if not comments:
        return ""
    unsent(chat).filter(pk__in=[comment.pk for comment in comments]).delete()
    return "\n\n".join(["My comments on the changes:", *map(_worded, comments)])


def _worded(comment: Comment) -> str:
    lines = f"line {comment.first_line}"
    if comment.last_line != comment.first_line:
        lines = f"lines {comment.first_line}-{comment.last_line}"
    side = " (before the change)" if comment.side == Comment.Side.OLD else ""
    quoted = (f"> {line}" for line in comment.quote.split("\n"))
    return "\n".join([f"{comment.path}, {lines}{side}:", *quoted, comment.text])
