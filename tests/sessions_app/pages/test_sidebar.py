from bs4 import BeautifulSoup
from django.urls import reverse

from sessions_app.models import ScheduledTask, Session, Workspace
from sessions_app.pages import sidebar


def test_folders_of_one_name_get_just_enough_of_their_paths(owner):
    labels = {"/a/x/app": "a/x/app", "/b/x/app": "b/x/app", "/b/y/app": "y/app", "/app": "/app", "/b/shop": "shop"}
    Workspace.objects.bulk_create(Workspace(owner=owner, path=path) for path in labels)
    assert {group.workspace.path: group.label for group in sidebar.groups(owner.pk)} == labels


def test_folders_of_one_name_are_told_apart_beyond_the_sidebar(chat, owner, folder):
    Workspace.objects.create(owner=owner, path=f"/elsewhere/{folder.name}")
    label = f"{folder.parent.name}/{folder.name}"
    assert ScheduledTask(owner=owner, workspace_path=str(folder)).workspace_name == label
    assert f"What shall we do in {label}?" in chat.page()
    assert f">{label}</option>" in chat.client.get(reverse("memory")).text


def test_a_workspace_links_to_the_chats_that_the_sidebar_has_no_room_for(chat, owner, outsider, monkeypatch):
    monkeypatch.setattr(sidebar, "LISTED", 2)
    workspace = chat.session.workspace
    for title, place in [("Loose", None), ("Old", workspace), ("Newer", workspace), ("Newest", workspace)]:
        Session.objects.create(owner=owner, workspace=place, title=title)
    listed = []
    for link in BeautifulSoup(chat.whole_page(), "html.parser").select("#sidebar .older"):
        assert link.text.strip() == "1 older chat"
        page = BeautifulSoup(chat.client.get(link["href"]).text, "html.parser")
        listed.append([row.text.strip() for row in page.select("#all-chats li > a")])
    assert listed == [["Newest", "Newer", "Old"], ["Loose"]]
    foreign = Workspace.objects.create(owner=outsider, path="/theirs")
    assert chat.client.get(reverse("all_chats"), {"workspace": foreign.pk}).status_code == 404
