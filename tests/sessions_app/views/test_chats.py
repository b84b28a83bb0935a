import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from sessions_app.models import Attachment, Session, Workspace
from tests.support.pictures import picture


def upload(chat, name, content):
    return chat.client.post(reverse("upload"), {"file": SimpleUploadedFile(name, content)}).json()["id"]


def test_deleting_a_chat_removes_it_from_search_and_leaves_the_files(chat, folder):
    chat.will_write("a.txt", "x\n")
    chat.send("A needle", attachment=upload(chat, "shot.png", picture()))
    chat.post("delete")
    assert "No chat holds" in chat.client.get(reverse("search"), {"q": "needle"}).text
    assert not Attachment.objects.exists()
    assert (folder / "a.txt").exists()


def test_a_running_chat_is_not_deleted(chat, model):
    model.will_hang()
    chat.start("Busy")
    assert "stop the running turn" in chat.refusal("delete")


def test_new_chat_leaves_no_trail_of_empty_chats(chat):
    chat.send("Hello")
    for _ in range(3):
        chat.client.post(reverse("new_chat", args=[chat.session.workspace_id]))
    assert Session.objects.count() == 2


def test_pictures_and_text_reach_the_model_and_come_back_on_a_rewind(chat, model):
    ids = [upload(chat, "shot.png", picture()), upload(chat, "notes.txt", "\ufeffcafé\r\n".encode())]
    turn = chat.send("", attachment=ids)
    assert "data:image/png;base64," in model.last_seen
    assert '"café' in model.last_seen
    assert "Message with attachments" in chat.get("prompts", 1)
    Attachment.objects.get(pk=ids[1]).file.delete(save=False)
    returned = chat.rewind(turn).returned
    assert ([file["id"] for file in returned["attachments"]], returned["lost"]) == (ids[:1], 1)


def test_an_attached_page_is_only_ever_downloaded(chat):
    response = chat.client.get(reverse("attachment", args=[upload(chat, "x.html", b"<script>")]))
    assert response["Content-Disposition"].startswith("attachment")
    assert response["Content-Type"] == "application/octet-stream"


def test_a_message_takes_twenty_attachments(chat):
    ids = [upload(chat, f"{number}.txt", b"x") for number in range(21)]
    assert "at most 20 attachments" in chat.refusal("send", 1, text="Hi", attachment=ids)


def test_mentions_put_a_files_own_name_first_and_leave_out_ignored_files(chat, folder):
    for name in ("cart/list.py", "src/Cart.py", "build/cart.o"):
        (folder / name).parent.mkdir()
        (folder / name).touch()
    (folder / ".gitignore").write_text("build\n")
    assert chat.client.get(chat.url("file_names"), {"q": "cart"}).json() == {"names": ["src/Cart.py", "cart/list.py"]}


@pytest.mark.parametrize(
    ("path", "cause"), [("/no/such", "There is no folder"), ("", "not a folder's path"), (None, "own data folder")]
)
def test_a_workspace_that_cannot_be_is_refused(chat, path, cause):
    path = settings.ODA_DATA_DIR if path is None else path
    assert cause in chat.client.post(reverse("add_workspace"), {"path": path}).text


def test_a_clone_becomes_a_workspace_and_a_failed_one_leaves_nothing(chat, folder):
    chat.client.post(reverse("clone_workspace"), {"url": f"file://{folder}"})
    clone = Workspace.objects.exclude(path=str(folder)).get()
    assert "README.md" in chat.client.post(reverse("clone_workspace"), {"url": f"{clone.path}/README.md"}).text
    assert Workspace.objects.count() == 2


def test_the_projects_instructions_reach_the_model(chat, model, folder):
    (folder / "CLAUDE.md").write_text("Prefer tabs")
    chat.send("One")
    assert "Prefer tabs" in model.last_seen
    (folder / "AGENTS.md").write_text("Prefer spaces")
    chat.send("Two")
    assert "Prefer spaces" in model.last_seen
    assert "Prefer tabs" not in model.last_seen
