import io
import os

import pytest
from bs4 import BeautifulSoup

from sessions_app.pages.rows import Row
from sessions_app.pages.viewer import Viewer
from sessions_app.tools.files import change_card

DENIED = "Error: [sandbox: file access denied under workspace-write mode]"


def test_a_new_file_gets_its_folders_and_the_exact_bytes(tools, folder):
    step = tools.call("write", file_path="a/b/账单.txt", content="hi  \n\n")
    assert (folder / "a/b/账单.txt").read_bytes() == b"hi  \n\n"
    (folder / "usual").touch()
    assert (folder / "a/b/账单.txt").stat().st_mode == (folder / "usual").stat().st_mode
    assert (step.card["added"], step.card["removed"]) == (2, 0)


def test_an_unread_file_survives_an_overwrite(tools, folder):
    step = tools.call("write", file_path="README.md", content="")
    assert step.result == 'Error: cannot overwrite existing "README.md" without reading it first'
    assert (folder / "README.md").read_text() == "# Sample\n"


def test_a_write_counts_as_a_read_until_somebody_else_changes_the_file(chat, tools, folder):
    tools.call("write", file_path="f", content="one\n")
    step = tools.call("write", file_path="f", content="two\n")
    assert Row(step, Viewer.owner_of(chat.session)).whole_card.lines == [["+", "two"]]

    (folder / "f").write_text("mine")
    step = tools.call("write", file_path="f", content="three")
    assert step.result.startswith('Error: cannot write "f": file changed since it was read')
    assert (folder / "f").read_text() == "mine"


def numbered(count):
    return "".join(f"line {number}\n" for number in range(count))


def signed_lines(html, selector):
    return [line.text for line in BeautifulSoup(html, "html.parser").select(f"{selector} .card-line")]


@pytest.mark.parametrize(
    ("old", "new", "counts", "replaced"),
    [
        (numbered(200), "", "+0 -200", "Replaced 200 lines"),
        (numbered(200), numbered(199) + "last\n", "+1 -1", "Replaced 200 lines"),
        ("a\r\n", "a\nb\n", "+1 -0", "Replaced 1 line<"),
    ],
    ids=["emptied", "one line changed", "line endings kept"],
)
def test_an_overwrite_has_true_counts_and_opens_the_real_comparison(chat, tools, folder, old, new, counts, replaced):
    (folder / "f").write_bytes(old.encode())
    tools.call("read", file_path="f")
    body = chat.step_body(tools.call("write", file_path="f", content=new))
    assert BeautifulSoup(chat.page(), "html.parser").select_one(".step .counts").text.split() == counts.split()
    assert f"└ {counts} · 1 file" in body
    assert replaced in body
    assert signed_lines(body, ".step-card > .card-lines") == [f"+{line}" for line in new.splitlines()]
    signs = [line[0] for line in signed_lines(body, ".card-replaced")]
    assert f"+{signs.count('+')} -{signs.count('-')}" == counts


@pytest.mark.parametrize("old", [b"ab\ncd\nef\n", b"ab\ncd\nef", b"abcdefgh\n", b"abc\nd", b"abc\n"])
def test_lines_beyond_the_compared_part_count_as_removed(monkeypatch, old):
    monkeypatch.setattr(change_card, "COMPARED_BYTES", 4)
    card = change_card.ChangeCard.replacing(io.BytesIO(old), b"")
    assert (card.removed, card.truncated) == (len(old.splitlines()), len(old) > 4)


def test_an_overwrites_approval_shows_the_real_comparison_without_secrets(chat, model, folder):
    (folder / ".gitignore").write_text(".env\n")
    (folder / ".env").write_text("API_TOKEN=0123456789abcdef\nPORT=80\n")
    chat.set_mode("read-only")
    model.will_call("read", file_path=".env")
    chat.begin_call("write", file_path=".env", content="", sandbox_permissions="workspace-write", justification="Tidy")
    step = chat.approval().step
    page = chat.page()
    assert "└ +0 -2 · 1 file" in page
    assert signed_lines(page, ".approval")[1] == "-PORT=80"
    assert "0123456789abcdef" not in str(step.card)
    chat.answer("allow")
    chat.wait()
    step.refresh_from_db()
    assert step.card["removed"] == 2
    assert "0123456789abcdef" not in str(step.card)


def test_a_write_that_an_earlier_release_stored_still_opens(chat, tools):
    step = tools.call("write", file_path="f", content="one\n")
    step.card = {"added": 1, "removed": 0, "lines": [], "line": 1, "truncated": False, "path": "f"}
    step.save()
    assert signed_lines(chat.step_body(step), ".step-card") == ["+one"]


def test_a_read_in_another_chat_does_not_count(tools, make_chat, owner, folder):
    tools.call("read", file_path="README.md")
    assert make_chat(owner, folder).call("write", file_path="README.md", content="").state == "failed"


@pytest.mark.parametrize(
    ("before", "content", "after"), [("\ufeffa", "b", "\ufeffb"), ("\ufeffa", "\ufeffb", "\ufeffb"), ("a", "b", "b")]
)
def test_a_bom_stays_and_none_is_added(tools, folder, before, content, after):
    (folder / "f").write_text(before)
    tools.call("read", file_path="f")
    tools.call("write", file_path="f", content=content)
    assert (folder / "f").read_text() == after


def test_an_overwrite_keeps_the_files_line_endings_and_mode(chat, model, folder):
    cases = {
        "crlf": (b"a\r\nb\r\nc\r\n", "a\nB\nc\n", b"a\r\nB\r\nc\r\n"),
        "bom": (b"\xef\xbb\xbfa\r\nb", "a\nB", b"\xef\xbb\xbfa\r\nB"),
        "mixed": (b"a\r\nb\nc\r\nd\n", "a\nB\nc\nd\n", b"a\r\nB\nc\r\nd\n"),
        "lf": (b"a\nb\n", "a\r\nB\r\n", b"a\nB\n"),
        "one-line": (b"a", "b\r\n", b"b\r\n"),
    }
    calls = []
    for name, (before, content, _) in cases.items():
        (folder / name).write_bytes(before)
        (folder / name).chmod(0o751)
        calls += [("read", {"file_path": name}), ("write", {"file_path": name, "content": content})]
    model.will_call_all(*calls)

    turn = chat.send("Go")

    for name, (_, _, after) in cases.items():
        assert (folder / name).read_bytes() == after
        assert (folder / name).stat().st_mode & 0o777 == 0o751
    assert {(file.added, file.removed) for file in turn.change_set.card_files()} == {(1, 1)}
    assert turn.steps.get(result__contains="kept its line endings").arguments["file_path"] == "lf"


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_only_regular_files_are_written(tools, folder, make):
    make(folder / "f")
    assert tools.call("write", file_path="f", content="x").result == 'Error: cannot write "f": not a regular file'
    assert not (folder / "f").is_file()


@pytest.mark.parametrize("path", ["out/new/f.txt", "../ws-old/g.txt", ".git/hooks/pre-commit"])
def test_a_write_beyond_the_mode_is_denied(tools, folder, scratch, path):
    (scratch / "ws-old").mkdir()
    (folder / "out").symlink_to(scratch / "ws-old")
    assert tools.call("write", file_path=path, content="x").result.startswith(DENIED)
    assert not list((scratch / "ws-old").iterdir())
    assert not (folder / path).exists()


@pytest.mark.parametrize(
    "arguments", [{"file_path": "a\0b"}, {"file_path": "README.md/f"}, {"file_path": "f/"}, {"content": "\ud83d"}]
)
def test_odd_arguments_are_refused_in_words(chat, folder, caplog, arguments):
    assert chat.call("write", **{"file_path": "f", "content": "x"} | arguments).state == "failed"
    assert not (folder / "f").exists()
    assert not caplog.records
