"""Comments on a review wait in the message box, and go to the agent with the next message."""

from django.db.models import QuerySet

from review_app.compare import line_text
from review_app.errors import Refusal
from review_app.fields import storable
from review_app.models import Comment
from review_app.ranges import FileDiff
from sessions_app.actions import announce
from sessions_app.models import Session

MOST_COMMENTS, TEXT_CHARACTERS, QUOTE_CHARACTERS = 100, 5000, 4000


def unsent(chat: Session) -> QuerySet[Comment]:
    return Comment.objects.filter(chat_key=chat.pk)


def about(chat: Session, diff: FileDiff) -> list[Comment]:
    """Those whose lines read the same in this comparison. Another turn may have other lines at those numbers."""
    return [
        comment
        for comment in unsent(chat).filter(path=diff.name)
        if comment.quote == _quote(diff, comment.side, comment.first_line, comment.last_line)
    ]


def add(chat: Session, diff: FileDiff, side: str, first_line: int, last_line: int, text: str) -> None:
    first_line, last_line = sorted((first_line, last_line))
    quote = _quote(diff, side, first_line, last_line)
    if quote is None:
        raise Refusal("The file has no such lines. Check the line numbers.")
    if not text.strip():
        raise Refusal("The comment is empty. Write something first.")
    if len(text) > TEXT_CHARACTERS:
        raise Refusal(
            f"The comment is longer than {TEXT_CHARACTERS:,} characters. Shorten it, or send it as a message."
        )
    if unsent(chat).count() >= MOST_COMMENTS:
        raise Refusal(f"{MOST_COMMENTS} comments are waiting already. Send them first.")
    Comment.objects.create(
        owner_id=chat.owner_id,
        chat_key=chat.pk,
        path=diff.name,
        side=side,
        first_line=first_line,
        last_line=last_line,
        quote=quote,
        text=text.strip(),
    )
    announce.changed(chat)


def _quote(diff: FileDiff, side: str, first_line: int, last_line: int) -> str | None:
    lines = diff.lines[side == Comment.Side.NEW]
    if not 1 <= first_line <= last_line <= len(lines):
        return None
    quote = storable("\n".join(map(line_text, lines[first_line - 1 : last_line])))
    return quote if len(quote) <= QUOTE_CHARACTERS else f"{quote[:QUOTE_CHARACTERS]}…"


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
