"""Plays the part of a chat: turns, file steps and rewinds, with nothing but the review layer's own calls."""

import itertools
import os
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from review_app import recording
from review_app.access import Access
from review_app.diffs import ranges
from review_app.models import Consent
from review_app.repository import private_git
from review_app.restoring import aims, restore, restore_plan, revert
from review_app.restoring.selection import Selection
from review_app.state import digest
from review_app.storage import files
from tests.support.restoring import CLOCK_STEP_SECONDS

GIT = private_git.without_settings(Path("/"))


def access_to(folder, **overrides):
    usual = {"mode": "workspace-write", "workspace": folder, "temporary": (), "writable": (folder,)}
    return Access(**usual | {"trusted": True, "hidden": (settings.ODA_DATA_DIR,)} | overrides)


class Chat:
    def __init__(self, owner_id, access, key=None):
        self.owner_id, self.access, self.key = owner_id, access, key or uuid.uuid4()
        self.turns = []
        self.steps = itertools.count(1)

    def begin(self):
        self.turns.append(recording.open_change_set(self.owner_id, self.key, self.access))
        recording.begin(self.turns[-1], self.access)
        return self.turns[-1]

    def finish(self):
        recording.finish(self.turns[-1], self.access)
        return self.turns[-1]

    @contextmanager
    def turn(self):
        yield self.begin()
        self.finish()

    def write(self, name, content):
        path = files.resolve(self.access, name)
        expected = digest(path.read_bytes()) if path.is_file() else None
        step = next(self.steps)
        recording.write_for_step(self.turns[-1], self.access, path, content, expected=expected, step_key=step)
        return step

    def turn_writing(self, contents):
        with self.turn() as change_set:
            for name, content in contents.items():
                self.write(name, content)
        return change_set

    @contextmanager
    def command(self):
        run = self.turns[-1].commands.create(step_key=next(self.steps))
        time.sleep(CLOCK_STEP_SECONDS)
        yield run.step_key
        self.turns[-1].commands.filter(pk=run.pk).update(ended=timezone.now())
        recording.scan(self.turns[-1], self.access)

    def plan(self, start=0):
        return restore_plan.plan(self.owner_id, aims.at_message(self.key, self.turns[start:]), self.access)

    def preview(self, key):
        return restore_plan.preview(self.owner_id, aims.at_message(self.key, self.turns), self.access, key)

    def prepare(self, keys):
        return restore.prepare(self.owner_id, self.key, self.plan(), Selection(keys))

    def rewind(self, start=0, *, everything=False):
        selection = Selection(consents=list(Consent) if everything else [Consent.STEPS])
        prepared = restore.prepare(self.owner_id, self.key, self.plan(start), selection)
        restore.carry_out(prepared, self.access, GIT)
        return prepared

    def revert(self, file_diff, hunk=None):
        if hunk is None:
            prepared = revert.prepare_file(self.owner_id, self.key, file_diff, self.access)
        else:
            prepared = revert.prepare_hunk(self.owner_id, self.key, file_diff, hunk, self.access)
        restore.carry_out(prepared, self.access, GIT)
        return prepared

    def diff_of(self, name, before, after):
        """The comparison of a turn in which a command changed one file."""
        (self.access.workspace / name).write_bytes(before)
        with self.turn() as change_set:
            (self.access.workspace / name).write_bytes(after)
        return ranges.combined([change_set])[0]

    def start_process(self, script):
        """Runs `script` in another process, where `chat` is this chat and `die()` is a kill."""
        preamble = f"""
            import os, signal, uuid, pathlib, django
            from django.conf import settings
            settings.DATABASES["default"]["NAME"] = {str(connection.settings_dict["NAME"])!r}
            django.setup()
            from review_app.models import *
            from tests.review_app.chat import GIT, Chat, access_to
            folder = pathlib.Path({str(self.access.workspace)!r})
            chat = Chat({self.owner_id}, access_to(folder), uuid.UUID("{self.key}"))
            chat.turns = list(ChangeSet.objects.filter(chat_key=chat.key).order_by("pk"))
            def die(*args, **kwargs): os.kill(os.getpid(), signal.SIGKILL)
        """
        return subprocess.Popen(
            [sys.executable, "-c", textwrap.dedent(preamble) + textwrap.dedent(script)],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"DJANGO_SETTINGS_MODULE": "oda_site.settings"},
        )


def card(change_set):
    change_set.refresh_from_db()
    return {row.name: (row.status, row.added, row.removed) for row in change_set.files.all()}


def fingerprint(folder):
    """Every path under `folder` with its time and bytes, to show that nothing there was touched."""
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def numbered(count, **changed):
    """Lines "1" to `count`, where `n3="x"` replaces line 3."""
    return "".join(changed.get(f"n{number}", str(number)) + "\n" for number in range(1, count + 1)).encode()
