"""What Oda's commands print about every chat. Format 1 ran this too, so it uses only names that never change."""

import io
import json
import tempfile
from contextlib import redirect_stdout

from django.apps import apps
from django.core.management import call_command


def everything():
    chats = apps.get_model("sessions_app", "Session").objects.exclude(turns__state="running")
    return {str(chat.pk): _about(chat) for chat in chats.order_by("created")}


def _about(chat):
    record = json.loads(output_of("export", chat.pk, "--json"))
    for entry in record["entries"]:
        del entry["data"]
    printed = {"record": record, "markdown": output_of("export", chat.pk)}
    if chat.parent_id is None:
        turns = [turn.number for turn in chat.current_version().path_turns() if turn.kind == "prompt"]
        printed["patch"] = output_of("diff", chat.pk)
        printed["patches"] = [output_of("diff", chat.pk, number) for number in turns]
    return printed


def output_of(*arguments):
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as output, redirect_stdout(output):
        call_command(*map(str, arguments), stderr=io.StringIO())
        output.seek(0)
        return output.read()
