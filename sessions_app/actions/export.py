"""A chat for reading, and for programs. The JSON shapes are a promise: docs/reference.md."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from review_app.fields import storable
from review_app.models import ChangeSet
from sessions_app.models import Entry, Session, Step, Turn

Type = Entry.Type


def turn_as_json(turn: Turn) -> dict[str, Any]:
    steps = list(turn.steps.exclude(tool=Step.THINK).order_by("pk"))
    children: dict[int | None, list[Step]] = defaultdict(list)
    for step in steps:
        children[step.parent_id].append(step)

    def described(step: Step) -> dict[str, Any]:
        nested = [described(child) for child in children[step.pk]]
        if step.helper:
            nested += [row for helper_turn in step.helper.turns.all() for row in turn_as_json(helper_turn)["steps"]]
        return {"tool": step.tool, "state": step.state, "result": step.result, "steps": nested}

    return {
        "chat": str(turn.session_id),
        "turn": turn.number,
        "state": turn.state,
        "answer": turn.last_answer(),
        "error": turn.error or None,
        "steps": [described(step) for step in children[None]],
        "changes": _changes(turn.change_set),
    }


def _changes(change_set: ChangeSet | None) -> dict[str, Any]:
    files = change_set.card_files() if change_set else []
    totals = change_set or ChangeSet()
    return {
        "total_files": totals.total_files,
        "added": totals.added,
        "removed": totals.removed,
        "files": [
            {"path": file.name, "status": file.status, "kind": file.kind, "added": file.added, "removed": file.removed}
            for file in files
        ],
    } | ({"problem": totals.problem} if totals.problem else {})


def as_json(chat: Session) -> str:
    turns = chat.turns.select_related("change_set", "version").order_by("seq")
    entries = chat.entries.select_related("version", "turn").order_by("seq")
    record = {
        "chat": chat.pk,
        "title": chat.title,
        "workspace": chat.workspace and chat.workspace.path,
        "mode": chat.mode,
        "created": chat.created,
        "version": chat.current_number,
        "versions": [
            {"number": number, "kind": kind, "parent": parent, "cut_seq": cut_seq}
            for number, kind, parent, cut_seq in chat.versions.order_by("number").values_list(
                "number", "kind", "parent__number", "cut_seq"
            )
        ],
        "turns": [turn_as_json(turn) | {"version": turn.version.number, "seq": turn.seq} for turn in turns],
        "entries": [
            {"seq": entry.seq, "version": entry.version.number, "turn": entry.turn and entry.turn.number}
            | {name: getattr(entry, name) for name in ("type", "created", "text", "replaces", "cites", "data")}
            for entry in entries
        ],
    }
    return json.dumps(record, cls=DjangoJSONEncoder, indent=2)


def as_markdown(chat: Session) -> str:
    version = chat.current_version()
    by_turn: dict[int | None, list[Entry]] = defaultdict(list)
    for entry in version.path_entries().select_related("restore"):
        by_turn[entry.turn_id].append(entry)
    sections = [(entry.seq, list(_entry_lines(entry))) for entry in by_turn[None]]
    turns = version.path_turns().select_related("change_set")
    sections += [(turn.seq, list(_turn_lines(turn, by_turn[turn.pk]))) for turn in turns]
    return storable("\n\n".join([f"# {chat}", *(line for _, lines in sorted(sections) for line in lines)]) + "\n")


def _turn_lines(turn: Turn, entries: Sequence[Entry]) -> Iterator[str]:
    if turn.kind != Turn.Kind.COMPACTION:
        yield f"## Turn {turn.number}"
    for entry in entries:
        yield from _entry_lines(entry)
    if turn.state != Turn.State.COMPLETED:
        yield f"*{turn.get_state_display()}.* {turn.error}".strip()
    changes = _changes(turn.change_set)
    if changes["files"]:
        yield f"**Edited {changes['total_files']} files** (+{changes['added']} -{changes['removed']})"
        yield "\n".join(f"- {file['path']} ({file['status']})" for file in changes["files"])
    if "problem" in changes:
        yield changes["problem"]


def _entry_lines(entry: Entry) -> Iterator[str]:
    if entry.type == Type.MESSAGE:
        yield "**Reminder**" if entry.data["kind"] == "reminder" else "**You**"
        yield from filter(None, [entry.text, *(f"Attached: {file['name']}" for file in entry.data["attachments"])])
    elif entry.type == Type.ANSWER and entry.shown:
        yield from ("**Oda**", entry.text)
    elif entry.type in (Type.CALL, Type.RESULT):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", entry.text))])
        yield f"{'Step' if entry.type == Type.CALL else 'Result'}:\n\n{fence}\n{entry.text}\n{fence}"
    elif entry.shown:
        yield "\n".join(f"> {line}" for line in (entry.text + entry.outcome()).splitlines())
