from django.utils import timezone

from sessions_app.actions.conversation import chats
from sessions_app.models.sharing import Share, Verdict
from sessions_app.pages import inbox, sidebar


def test_a_request_for_review_and_its_verdict_each_reach_the_right_inbox(owner, outsider):
    chat = chats.create(owner, None, title="Prices")
    Share.objects.create(chat=chat, person=outsider, asked=timezone.now())
    assert [item.label for item in inbox.items(outsider.pk)] == ["Review requested"]
    assert (sidebar.contents(outsider.pk)["has_shared"], inbox.items(owner.pk)) == (True, [])

    Verdict.objects.create(chat=chat, reviewer=outsider, approves=True, version_number=1)
    assert [item.label for item in inbox.items(owner.pk)] == ["Reviewed"]
