"""For tests of restores: calls, the folder's contents, the dialog's rows, and a runner that is lost."""

import json
import threading
import time
import uuid
from contextlib import contextmanager
from datetime import timedelta
from io import StringIO
from types import SimpleNamespace

from bs4 import BeautifulSoup
from django.core.management import call_command
from django.db.models import F
from django.utils import timezone

from review_app.models import CommandRun
from sessions_app import runtime
from sessions_app.models import Turn
from sessions_app.runner import housekeeping, leases
from tests.support.waiting import eventually

# The kernel stamps files with a clock that moves in steps of up to 10 ms.
CLOCK_STEP_SECONDS = 0.02


def run(command):
    return "bash", {"command": command}


def write(name, content):
    return "write", {"file_path": name, "content": content}


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts]
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def dialog_for(chat, turn):
    return _rows_in(chat.post("rewind", chat.version.number, turn.seq).text)


def opened_folder(chat, turn, key):
    return _rows_in(chat.get("restore_folder", chat.version.number, turn.seq, key=key))


def _rows_in(page):
    boxes = {box.parent.text.strip(): box for box in BeautifulSoup(page, "html.parser").select("[name=file]")}
    ticked = [name for name, box in boxes.items() if box.has_attr("checked")]
    return SimpleNamespace(rows={name: box["value"] for name, box in boxes.items()}, ticked=ticked)


@contextmanager
def runners_frozen():
    """Blocks their event loop. A runner that is awake would renew its lease, or record how its command ended."""
    frozen = threading.Event()
    thawed = threading.Event()

    async def block_the_loop():
        frozen.set()
        thawed.wait()

    runtime.spawn(block_the_loop)
    try:
        eventually(frozen.is_set)
        yield
    finally:
        thawed.set()


def lose_the_runner(chat, meanwhile=lambda: None):
    """The running turn's process stops renewing its lease, and after a while another process closes the turn."""
    running = Turn.objects.filter(session=chat.id, state="running")
    token = running.get().lease_token
    with runners_frozen():
        running.update(lease_token=uuid.uuid4(), lease_until=timezone.now())
        time.sleep(CLOCK_STEP_SECONDS)
        meanwhile()
        housekeeping.close_lapsed()
    eventually(lambda: token not in leases.held_here)
    return chat.wait()


def oda(*arguments):
    call_command(*map(str, arguments), "--json", stdout=(output := StringIO()), stderr=StringIO())
    return json.loads(output.getvalue())


def turn_of(chat, model, *calls):
    model.will_call_all(*calls)
    return chat.send("Go")


def offered(chat, turn):
    return {name: (item.group, item.consent) for name, item in chat.restore_preview(turn).items()}


def rewind_by_default(chat, turn):
    """Confirms the dialog as it opens, and returns the restore."""
    dialog = dialog_for(chat, turn)
    ticks = {"file": [dialog.rows[name] for name in dialog.ticked], "shown": list(dialog.rows.values())}
    chat.post("rewind", chat.version.number, turn.seq, confirmed="", restore="on", **ticks)
    return chat.version.entries.exclude(restore=None).get().restore


def row_of(step):
    step.refresh_from_db()
    return step.changed_files.on_row


def as_if_commands_were_long():
    CommandRun.objects.update(started=F("started") - timedelta(seconds=9))
