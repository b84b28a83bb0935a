"""Taking a granted folder away, and granting it again."""

import pytest

from sessions_app.models import Workspace
from tests.sessions_app.admin.conftest import USERS, person_form


@pytest.fixture
def granted(make_chat, outsider, folder):
    return make_chat(outsider, folder)


def test_removing_a_grant_asks_first_and_granting_again_brings_its_chats_back(granted, as_owner, outsider, folder):
    workspace = granted.session.workspace
    removal = f"/admin/sessions_app/workspace/{workspace.pk}/delete/"
    person = as_owner.get(f"{USERS}{outsider.pk}/change/").text
    assert removal in person
    assert "workspaces-0-DELETE" not in person
    assert "Its 1 chat can still be read" in as_owner.get(removal).text
    assert granted.session.workspace == workspace

    as_owner.post(removal, {"confirmed": "Remove"})
    assert granted.session.workspace is None
    assert not outsider.workspaces.exists()

    as_owner.post(f"{USERS}{outsider.pk}/change/", person_form("outsider", grant=folder))
    assert granted.session.workspace.path == str(folder)


def test_a_grant_to_someone_else_brings_no_chats(granted, as_owner, folder):
    as_owner.post(f"/admin/sessions_app/workspace/{granted.session.workspace_id}/delete/", {"confirmed": "Remove"})
    as_owner.post(f"{USERS}add/", person_form("ana", grant=folder))
    assert Workspace.objects.get().owner.username == "ana"
    assert granted.session.workspace is None


def test_staff_cannot_remove_a_grant(granted, as_staff):
    removal = f"/admin/sessions_app/workspace/{granted.session.workspace_id}/delete/"
    assert as_staff.post(removal, {"confirmed": "Remove"}).status_code == 403


def test_settings_asks_before_a_person_gives_up_a_folder(granted):
    removal = f"/workspaces/{granted.session.workspace_id}/remove/"
    assert "Only an administrator can give it back" in granted.client.post(removal).text
    assert Workspace.objects.exists()
    granted.client.post(removal, {"confirmed": ""})
    assert not Workspace.objects.exists()
