from datetime import timedelta
from uuid import uuid4

import pytest

from sessions_app.actions.conversation import chats, open_pages


@pytest.mark.parametrize("mode", ["danger-full-access", "read-only"])
def test_a_new_chat_starts_in_the_default_mode_unless_it_holds_a_draft(owner, mode):
    left = chats.create(owner, None, mode)
    assert chats.blank(owner, None).mode == "workspace-write"
    drafted = chats.blank(owner, None, drafts=[left.pk])
    assert (drafted, drafted.mode) == (left, mode)


def test_two_tabs_never_get_the_same_new_chat(owner):
    first = chats.blank(owner, None)
    open_pages.mark(first.pk, uuid4(), timedelta(minutes=1))
    assert chats.blank(owner, None, asked_from=first.get_absolute_url()) == first
    assert chats.blank(owner, None, drafts=[first.pk]) != first
    open_pages.mark(first.pk, uuid4(), timedelta(minutes=1))
    assert chats.blank(owner, None, drafts=[first.pk], asked_from=first.get_absolute_url()) != first
