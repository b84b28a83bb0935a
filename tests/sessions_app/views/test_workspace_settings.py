from django.urls import reverse

from sessions_app.models import Workspace


def post(chat, name, /, **data):
    return chat.client.post(reverse(name, args=[chat.session.workspace_id]), data)


def settings_page(chat):
    return chat.client.get(reverse("workspace_settings", args=[chat.session.workspace_id])).text


def test_variables_are_added_switched_and_removed_and_no_value_is_shown(chat, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "quince")
    post(chat, "set_workspace_variable", name=" GREETING ", value="gooseberry")
    post(chat, "switch_workspace_variable", name="NPM_TOKEN", passed="on")
    page = settings_page(chat)
    assert ("GREETING" in page, "NPM_TOKEN" in page) == (True, True)
    assert ("gooseberry" in page, "quince" in page) == (False, False)
    assert chat.call("bash", command="echo $GREETING $NPM_TOKEN").result == "gooseberry quince\n"
    for name in ("GREETING", "NPM_TOKEN"):
        post(chat, "switch_workspace_variable", name=name)
    assert Workspace.objects.get().variables == {}


def test_an_ordinary_account_neither_sees_nor_gets_the_servers_variables(make_chat, outsider, folder, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "quince")
    chat = make_chat(outsider, folder)
    assert "NPM_TOKEN" not in settings_page(chat)
    assert post(chat, "switch_workspace_variable", name="NPM_TOKEN", passed="on").status_code == 422
    assert post(chat, "add_writable_folder", path=folder.parent).status_code == 422
    assert post(chat, "set_workspace_variable", name="OWN", value="1").status_code == 200


def test_a_typed_path_may_start_at_home_and_end_in_a_space(chat, scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch))
    for name in ("plain", "spaced ", "spaced"):
        (scratch / name).mkdir()
    assert f'value="{scratch}/plain"' in chat.client.get(reverse("browse"), {"path": " ~/plain "}).text
    for typed in ("~/plain ", "~/spaced "):
        chat.client.post(reverse("add_workspace"), {"path": typed})
    chat.client.post(reverse("clone_workspace"), {"url": "~/ws "})
    assert [workspace.name for workspace in Workspace.objects.order_by("pk")][1:3] == ["plain", "spaced "]
    assert Workspace.objects.count() == 4


def test_a_path_can_be_typed_when_the_home_folder_cannot_be_opened(chat, scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch / "gone"))
    dialog = chat.client.get(reverse("workspace_dialog")).text
    assert f"{scratch}/gone cannot be opened" in dialog
    assert 'aria-label="Folder"' in dialog


def test_only_a_trusted_account_is_shown_the_servers_folders(chat, make_chat, outsider, folder, scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch))
    (scratch / "payroll").mkdir()
    assert "payroll" in chat.client.get(reverse("workspace_dialog")).text
    assert "payroll" not in make_chat(outsider, folder).client.get(reverse("workspace_dialog")).text
