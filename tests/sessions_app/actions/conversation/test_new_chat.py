from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.actions.conversation import chats


@pytest.mark.parametrize("mode", ["danger-full-access", "read-only"])
def test_a_blank_chat_that_is_taken_again_starts_in_the_default_mode(owner, mode):
    left = chats.create(owner, None, mode)
    assert chats.blank(owner, None) == left
    left.refresh_from_db()
    assert left.mode == "workspace-write"


def test_a_blank_chat_that_is_open_elsewhere_keeps_its_mode(owner):
    elsewhere = chats.create(owner, None, "read-only", open_until=timezone.now() + timedelta(minutes=1))
    assert chats.blank(owner, None).mode == "workspace-write"
    elsewhere.refresh_from_db()
    assert elsewhere.mode == "read-only"
