"""A data folder of format 1, upgraded once by a real command and then used here. tests/team has PostgreSQL."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection
from django.utils.html import strip_tags

from sessions_app.history import people, stale
from sessions_app.models import LanguageModel, Session, Step
from tests.support.installation import Installation
from tests.support.server import oda
from tests.upgrade import printed, released

pytestmark = pytest.mark.sqlite_only(reason="tests/team/test_upgrade.py upgrades PostgreSQL")


def rows_of(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


class Upgraded:
    def __init__(self, folder):
        self.workspace = folder / "shop"
        self.data = released.data_folder(folder / "data", self.workspace)
        self.rows_before = rows_of(self.data / "oda.sqlite3")
        self.first_command = oda("export", released.CHATS["steps"], ODA_DATA_DIR=str(self.data))
        assert self.first_command.returncode == 0, self.first_command.stderr


@pytest.fixture(scope="module")
def upgraded():
    return Upgraded(Path(tempfile.mkdtemp(dir=settings.SCRATCH)))


@pytest.fixture
def workspace(upgraded):
    yield released.unpack_workspace(upgraded.workspace)
    shutil.rmtree(upgraded.workspace)


@pytest.fixture
def open_chat(upgraded, workspace, make_chat, settings):
    """Puts the upgraded rows into the test's database, and opens a chat by its name in make_format_1.py."""
    connection.ensure_connection()
    with closing(sqlite3.connect(upgraded.data / "oda.sqlite3")) as database:
        database.backup(connection.connection)
    settings.MEDIA_ROOT = upgraded.data / "uploads"
    settings.SECRET_KEY = (upgraded.data / "secret-key").read_text()

    def opened(name):
        session = Session.objects.get(pk=released.CHATS[name])
        return make_chat(session.owner, workspace).opened(session)

    return opened


# Tests without a database run last, when the upgrade would have to be made again.
@pytest.mark.usefixtures("transactional_db")
def test_the_database_is_copied_aside_first(upgraded):
    [copy] = (upgraded.data / "before-upgrades").iterdir()
    assert rows_of(copy) == upgraded.rows_before
    assert str(copy) in upgraded.first_command.stderr
    assert upgraded.first_command.stdout.startswith("# Raise the price")


def test_exports_patches_and_keys_are_as_they_were(open_chat, workspace):
    released.assert_prints_the_same(printed.everything(), workspace)
    assert LanguageModel.objects.get(name="stored").secret() == "sk-stored"


def test_a_chat_goes_on_with_all_that_the_model_had(open_chat, model):
    search = open_chat("steps").call("session_search", query="swordfish")
    assert released.CHATS["versions"] in search.result
    released.assert_model_got_the_past(model)


def test_a_compacted_chat_goes_on_from_its_summary(open_chat, model):
    assert open_chat("versions").send("And now?").state == "completed"
    assert "What came before, in brief." in model.last_seen
    assert "swordfish" not in model.last_seen


@pytest.mark.parametrize("words", ["peaches", "gooseberry invoice", "发票"])
def test_search_finds_old_messages_and_calls(open_chat, words):
    chat = open_chat("steps")
    assert f"/chats/{chat.id}/" in chat.client.get("/search/", {"q": words}).text


def test_old_attachments_and_changed_files_are_found_once_they_are_indexed_again(open_chat):
    chat = open_chat("steps")
    assert stale.among(Session.objects.all()).exists()
    assert stale.index_again(Session.objects.all(), seconds=60)
    best_hits = [people.search(chat.session.owner, name)[0] for name in ("receipt.txt", "odd.bin")]
    assert [(hit.chat.pk, hit.place.label) for hit in best_hits] == [(chat.id, "Attached"), (chat.id, "Changed")]


def test_old_steps_are_still_drawn(open_chat):
    chat = open_chat("steps")
    bodies = [chat.step_body(step) for step in Step.objects.filter(turn__session=chat.id).order_by("pk")]
    think, read, edit, write, bash, long_bash, todos, grep, glob, *_, rejected = bodies
    for card, words in [
        (read, "fruit,price"),
        (edit, "pêche,4"),
        (write, "gooseberry invoice"),
        (bash, "made it"),
        (long_bash, "Output truncated"),
        (todos, "Raise the price"),
        (grep, "fruit,price"),
        (glob, "prices.csv"),
    ]:
        assert words in strip_tags(card)
        assert "in-out" not in card, "the card was not understood, so the bare request and result show"
    assert "The price comes first." in think
    assert "nobody asked for that" in rejected
    assert Step.objects.get(state="rejected").refusal == "auto-review"
    assert "Rejected by Auto review" in chat.page()


def test_a_rewind_restores_across_the_upgrade_and_can_be_undone(open_chat, workspace):
    chat = open_chat("steps")
    chat.rewind(chat.turns[0], restore=["prices.csv", "账单.txt", "notes.txt"])
    assert (workspace / "prices.csv").read_bytes() == "fruit,price\r\npêche,3\r\n".encode()
    assert not (workspace / "notes.txt").exists()
    chat.undo_restore()
    assert (workspace / "prices.csv").read_bytes() == "fruit,price\r\npêche,4\r\n".encode()
    assert (workspace / "notes.txt").read_text() == "from the helper\n"


def test_a_restore_from_before_the_upgrade_can_be_undone(open_chat, workspace):
    chat = open_chat("restored")
    assert "Undo restore" in chat.page()
    assert (workspace / "menu.txt").read_text() == "soup\n"
    chat.undo_restore()
    assert (workspace / "menu.txt").read_text() == "salad\n"


def test_bookmarked_addresses_still_open(open_chat):
    client = open_chat("steps").client
    client.defaults.pop("HTTP_HX_REQUEST")
    versions = f"/chats/{released.CHATS['versions']}/"
    addresses = ["/", "/chats/", "/settings/", "/sign-in/", "/password/", "/health/", "/admin/"]
    addresses += [f"/chats/{chat_id}/" for chat_id in released.SUMMARY["printed"]]
    addresses += [f"{versions}v/{number}/" for number in range(1, 5)]
    addresses += [f"{versions}entries/1/", f"{versions}export/", f"{versions}v/1/entries/1/review/"]
    addresses += [f"{versions}file/?path=plan.txt", "/admin/sessions_app/turn/1/change/"]
    statuses = {address: client.get(address, follow=True).status_code for address in addresses}
    assert statuses == dict.fromkeys(addresses, 200)


@pytest.mark.slow
def test_a_backup_of_format_1_loads(scratch, model):
    workspace = released.unpack_workspace(scratch / "shop")
    installation = Installation(scratch / "data", model)
    installation.run("load_backup", released.sqlite_backup(scratch / "backup", workspace))
    released.assert_prints_the_same(released.printed_by(installation), workspace)
    for name in ("secret-key", *(path.relative_to(released.KEPT / "data") for path in released.uploads())):
        assert (installation.data / name).read_bytes() == (released.KEPT / "data" / name).read_bytes()
