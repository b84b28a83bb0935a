"""The person edits lines in a review or a preview."""

import re
from html import unescape

import pytest

from review_app.models import Consent, Restore
from tests.support.chat import shared_with
from tests.support.reviewing import Reviewed, commit, numbered, put, turn_editing, words

SECRET = "s3cr3t-value-0123456789"


class Form:
    """The form that the server gave for some lines."""

    def __init__(self, chat, html):
        self.client = chat.client
        self.data = {name: unescape(value) for name, value in re.findall(r'data-(\w+)="([^"]*)"', html)}
        self.text = self.data["text"]

    def save(self, text):
        address = f"{self.data['address']}&first_line={self.data['first']}&last_line={self.data['last']}"
        return self.client.post(address, {"text": text, "digest": self.data["digest"]})


def form_for(chat, name, first, last=None):
    lines = {"first_line": first, "last_line": last or first}
    return Form(chat, chat.get("edit_lines", chat.session.current_number, path=name, **lines))


def edit(chat, name, line, text):
    response = form_for(chat, name, line).save(text)
    assert response.status_code == 204, response.text


def test_every_other_byte_stays(chat, folder):
    for before, lines, shown, typed, after in [
        (b"\xef\xbb\xbfa\r\nb\r\n", (1, 1), "a", "x\r\ny", b"\xef\xbb\xbfx\r\ny\r\nb\r\n"),
        (b"a\nb\r\nc\nd\r\n", (1, 3), "a\nb\nc", "a\nB\nc\nnew", b"a\nB\r\nc\nnew\nd\r\n"),
        (b"a\r\nb", (2, 9), "b", "é\nc", "a\r\né\r\nc".encode()),
        (b"a\n\n\tb \nc\n", (2, 3), "\n\tb ", "", b"a\nc\n"),
        (b"a\r\n\nc\n", (2, 2), "", "b", b"a\r\nb\nc\n"),
    ]:
        put(folder, {"a.txt": before})
        form = form_for(chat, "a.txt", *lines)
        assert form.text == shown
        form.save(typed)
        assert (folder / "a.txt").read_bytes() == after


def test_a_link_and_a_mode_stay_even_under_read_only(chat, folder):
    put(folder, {"run.sh": "old\n"})
    (folder / "run.sh").chmod(0o750)
    (folder / "link").symlink_to("run.sh")
    chat.set_mode("read-only")
    edit(chat, "link", 1, "new")
    assert (folder / "link").is_symlink()
    assert ((folder / "run.sh").read_text(), (folder / "run.sh").stat().st_mode & 0o777) == ("new\n", 0o750)
    chat.undo_restore()
    assert (folder / "run.sh").read_text() == "old\n"


def test_what_cannot_be_edited_says_why(chat, folder, scratch):
    put(folder, {"latin.txt": b"caf\xe9\n", "mac.txt": b"a\rb\n", "data": b"\0\1"})
    put(scratch, {"outside.txt": "a\n"})
    for name, line, cause in [
        ("latin.txt", 1, "invalid UTF-8 text"),
        ("mac.txt", 1, "lone carriage return"),
        ("data", 1, "binary file"),
        ("gone.txt", 1, "it is gone"),
        ("README.md", 2, "no longer has these lines"),
        ("README.md", "x", "no longer has these lines"),
        (".git/config", 1, "it is protected"),
        ("../outside.txt", 1, "outside the workspace"),
    ]:
        response = chat.client.get(chat.url("edit_lines", 1), {"path": name, "first_line": line, "last_line": line})
        assert (response.status_code, cause in response.text) == (422, True), response.text


def test_a_stale_form_writes_nothing(chat, folder):
    put(folder, {"a.txt": "a\nb\n"})
    form = form_for(chat, "a.txt", 2)
    put(folder, {"a.txt": "new\na\nb\n"})
    assert "has changed since these lines were opened" in form.save("mine").text
    assert (folder / "a.txt").read_text() == "new\na\nb\n"
    assert not Restore.objects.exists()


def test_a_review_finds_its_lines_on_disk_and_shows_the_edit_until_it_is_undone(chat, model, folder):
    commit(folder, {"a.txt": numbered(9)})
    review = Reviewed(chat, "a.txt", turn_editing(chat, model, "a.txt", ("line 5", "five")))
    edit(chat, "a.txt", 1, "<zero>\nline 1")
    form = Form(chat, review.get("edit_in_review", first_line=5, last_line=5))
    assert (form.text, form.data["first"]) == ("five", "6")
    form.save("mine")
    first, second = review.notes()["threads"]
    assert (words(second["html"]), second["last_line"]) == ("Your edit of line 6 Undo mine", 5)
    assert "&lt;zero&gt;" in first["html"]

    chat.client.post(re.search(r'hx-post="(.*?)"', first["html"])[1])
    assert (folder / "a.txt").read_text() == numbered(9, n5="mine")
    assert len(review.notes()["threads"]) == 1
    assert "Edit undone" in chat.page()


def test_the_model_is_told_and_a_rewind_leaves_the_edit_alone(chat, model, folder):
    commit(folder, {"a.txt": numbered(9)})
    turn = turn_editing(chat, model, "a.txt", ("line 5", "five"))
    edit(chat, "a.txt", 2, "mine")
    edit(chat, "README.md", 1, "# Mine")
    assert "Manual edit" in chat.page()
    assert {name: item.consent for name, item in chat.restore_preview(turn).items()} == {"a.txt": Consent.EACH}

    stale = chat.call("edit", file_path="a.txt", old_string="five", new_string="5")
    assert stale.state == "failed"
    assert r"read the file again before you change it.\n- edited: a.txt, line 2" in model.last_seen
    assert stale.turn.change_set.total_files == 0

    chat.undo_restore()
    chat.post("undo_restore", 1, chat.version.entries.exclude(restore=None).earliest("seq").seq)
    assert chat.restore_preview(turn)["a.txt"].consent == Consent.STEPS


def test_it_waits_for_a_running_turn(chat, model, folder):
    model.will_hang()
    chat.start("Wait")
    form = form_for(chat, "README.md", 1)
    assert "save it when the turn ends" in form.save("# Mine").text
    chat.stop()
    assert form.save("# Mine").status_code == 204


def test_a_secret_is_kept_and_its_mask_is_never_written(chat, folder):
    put(folder, {".gitignore": "*.env\n.env\n", ".env": f"API_TOKEN={SECRET}\n"})
    form = form_for(chat, ".env", 1)
    assert "only stands for a secret" in form.save("API_TOKEN=[secret:API_TOKEN]\nDEBUG=1").text
    form.save(f"{form.text}\nDEBUG=1")
    assert (folder / ".env").read_text() == f"API_TOKEN={SECRET}\nDEBUG=1\n"
    assert b".env" not in chat.client.get(chat.url("export")).getvalue()


def test_a_reviewer_can_neither_edit_nor_see_an_edit(chat, model, folder, outsider):
    turn = chat.write("a.txt", "one\n")
    form = form_for(chat, "a.txt", 1)
    edit(chat, "a.txt", 1, "mine")
    reviewer = shared_with(outsider, chat)
    form.client = reviewer.client
    assert form.save("theirs").status_code == 404
    review = Reviewed(reviewer, "a.txt", turn)
    assert review.notes()["threads"] == []
    assert "data-lines-form" not in reviewer.get("review", 1, turn.seq)


@pytest.mark.parametrize(
    ("editor", "link"), [("zed", "zed://file{}:7:1"), ("pycharm", "pycharm://open?file={}&line=7")]
)
def test_an_editor_is_chosen_once_and_gets_an_odd_name_as_text(chat, folder, editor, link):
    put(folder, {"a b&c#?.py": "x\n"})
    address = f"{chat.url('open_in_editor')}?path=a+b%26c%23%3F.py&line=7"
    assert "Open in which editor?" in chat.client.post(address).text
    link = link.format(f"{folder}/a%20b%26c%23%3F.py")
    assert chat.client.post(address, {"editor": editor})["HX-Redirect"] == link
    assert chat.client.post(address)["HX-Redirect"] == link
    assert "Open in which editor?" in chat.post("open_in_editor", editor="another").text
    assert chat.post("open_in_editor")["HX-Redirect"].endswith(str(folder))


def test_a_team_server_offers_the_path_and_no_editor(chat, folder, settings):
    assert "Open in editor" in chat.get("chat_menu")
    settings.ODA_PUBLIC_URL = "https://oda.example"
    menu = chat.get("chat_menu")
    assert "Open in" not in menu
    assert f'data-copy-text="{folder}"' in menu
    assert "on Oda's server" in chat.refusal("open_in_editor", editor="zed")
