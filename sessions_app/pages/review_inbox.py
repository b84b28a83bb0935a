"""What reviewing puts into the Inbox."""

from django.db.models import F, Q

from sessions_app.models.sharing import Share, Verdict
from sessions_app.pages.inbox_item import InboxItem


def requests(user_id: int) -> list[InboxItem]:
    """Each leaves with the reviewer's verdict, or when the chat is taken back."""
    waiting = Share.open_to(user_id).exclude(asked=None).select_related("chat__owner")
    return [
        InboxItem(
            key=f"review-{share.pk}",
            title=str(share.chat),
            url=share.chat.get_absolute_url(),
            label="Review requested",
            detail=f"from {share.chat.owner}",
            since=share.asked or share.created,
        )
        for share in waiting
    ]


def verdicts(user_id: int) -> list[InboxItem]:
    """Each leaves once the owner has opened the chat."""
    unseen = Q(chat__open_until=None) | Q(chat__open_until__lt=F("given"))
    given = Verdict.objects.filter(unseen, chat__owner=user_id).select_related("chat", "reviewer").defer("files")
    return [
        InboxItem(
            key=f"verdict-{verdict.pk}",
            title=str(verdict.chat),
            url=verdict.chat.get_absolute_url(),
            label="Reviewed",
            detail=str(verdict),
            since=verdict.given,
        )
        for verdict in given
    ]
