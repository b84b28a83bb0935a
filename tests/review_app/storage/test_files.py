import os

import pytest

from review_app.access import Denied
from review_app.errors import Refusal
from review_app.storage import files
from tests.review_app.chat import access_to


def test_names_resolve_from_the_workspace_and_home_and_through_links(access, folder, scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch))
    (folder / "link").symlink_to("README.md")
    assert files.resolve(access, "a/../link") == folder / "README.md"
    assert files.resolve(access, "~/x") == scratch / "x"
    with pytest.raises(Refusal, match="NUL"):
        files.resolve(access, "a\0b")


def test_names_display_relative_inside_and_with_odd_bytes_escaped(folder, scratch):
    assert files.display(folder, folder / os.fsdecode(b"a/\xff.txt")) == "a/\\xff.txt"
    assert files.display(folder, scratch / "ws-old/f") == f"{scratch}/ws-old/f"


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_regular_files_open(access, folder, make):
    make(folder / "odd")
    with pytest.raises(Refusal, match=r'^cannot edit "odd": not a regular file$'):
        files.open_regular(access, folder / "odd", verb="edit")


def test_missing_file_has_its_own_refusal(access, folder):
    with pytest.raises(files.Missing):
        files.open_regular(access, folder / "no/such.txt")


def test_hidden_folder_is_out_of_reach_by_link_and_by_swap(folder, scratch, monkeypatch):
    for parent in (scratch / "secret", folder / "d"):
        parent.mkdir()
        (parent / "key").write_text(parent.name)
    access = access_to(folder, hidden=(scratch / "secret",))
    (folder / "link").symlink_to(scratch / "secret/key")
    with pytest.raises(Denied):
        files.open_regular(access, folder / "link")

    def swap_then_open(path, open_folder=files.open_folder):
        (folder / "d").rename(folder / "moved")
        (folder / "d").symlink_to(scratch / "secret")
        return open_folder(path)

    monkeypatch.setattr(files, "open_folder", swap_then_open)
    with pytest.raises(Refusal, match="not a directory"):
        files.open_regular(access, folder / "d/key")
