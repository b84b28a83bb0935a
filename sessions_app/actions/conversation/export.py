"""A chat as JSON, for programs. These shapes are a promise: docs/reference.md."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from review_app.diffs import ranges
from review_app.masking import in_all_strings
from review_app.models import ChangedFile, ChangeSet
from review_app.repository import refs
from sessions_app.models import Entry, Session, Step, Turn, Version
from sessions_app.models.usage import Usage
from sessions_app.record import family
from sessions_app.sandbox.policy import recording_access
from sessions_app.sandbox.secrets import mask_for_others

Json = dict[str, Any]


def as_json(chat: Session) -> str:
    versions = chat.versions.select_related("parent").order_by("number")
    turns = chat.turns.select_related("change_set", "version").order_by("seq")
    entries = chat.entries.select_related("version", "turn").order_by("seq")
    record = {
        "chat": chat.pk,
        "title": chat.title,
        "workspace": chat.workspace and chat.workspace.path,
        "mode": chat.mode,
        "created": chat.created,
        "version": chat.current_number,
        "versions": [_version(version) for version in versions],
        "turns": [turn_as_json(turn) | {"version": turn.version.number, "seq": turn.seq} for turn in turns],
        "entries": [_entry(entry) for entry in entries],
    }
    return json.dumps(in_all_strings(record, mask_for_others(chat)), cls=DjangoJSONEncoder, indent=2)


def turn_as_json(turn: Turn) -> Json:
    return {
        "chat": str(turn.session_id),
        "turn": turn.number,
        "state": turn.state,
        "answer": turn.last_answer(),
        "error": turn.error or None,
        "steps": _steps(turn),
        "changes": _changes(turn.change_set),
        "checkout": _checkout(turn.session),
        "usage": _usage(family.usage_of(turn)),
    }


def chat_as_json(chat: Session) -> Json:
    """Returns a chat as an item of a list. Select its workspace with it."""
    return {
        "chat": str(chat.pk),
        "title": chat.title,
        "workspace": chat.workspace and chat.workspace.path,
        "updated": chat.updated.isoformat(),
    }


def _usage(used: Usage) -> Json:
    """Returns null for a figure that Oda does not know, since zero would be a claim."""
    is_counted = used.requests or not (used.tokens or used.cost)
    is_priced = (used.requests or used.cost) and not used.unpriced
    return {
        "requests": used.requests if is_counted else None,
        "input_tokens": used.input,
        "output_tokens": used.output,
        "cost": round(used.cost, 8) if is_priced else None,
    }


def _checkout(chat: Session) -> Json | None:
    if chat.checkout is None:
        return None
    return {"path": str(chat.checkout), "branch": refs.of_workspace(recording_access(chat)).branch or None}


def _steps(turn: Turn) -> list[Json]:
    steps_by_parent: dict[int | None, list[Step]] = defaultdict(list)
    for step in turn.steps.exclude(tool=Step.THINK).order_by("pk"):
        steps_by_parent[step.parent_id].append(step)

    def described(step: Step) -> Json:
        nested = [described(child) for child in steps_by_parent[step.pk]]
        if step.helper:
            for helper_turn in step.helper.turns.all():
                nested += _steps(helper_turn)
        return {"tool": step.tool, "state": step.state, "result": step.result, "steps": nested}

    return [described(step) for step in steps_by_parent[None]]


def _changes(change_set: ChangeSet | None) -> Json:
    if change_set is None:
        return {"total_files": 0, "added": 0, "removed": 0, "files": []}
    changes: Json = {
        "total_files": change_set.total_files,
        "added": change_set.added,
        "removed": change_set.removed,
        "files": [_file(file) for file in change_set.card_files()],
    }
    if change_set.problem:
        changes["problem"] = change_set.problem
    return changes


def changes_over(change_sets: Sequence[ChangeSet], most_files: int) -> Json:
    """Returns what several turns changed together."""
    diffs = ranges.combined(change_sets)
    changes: Json = {
        "total_files": len(diffs),
        "added": sum(diff.added or 0 for diff in diffs),
        "removed": sum(diff.removed or 0 for diff in diffs),
        "files": [_file(diff) for diff in diffs[:most_files]],
    }
    if problems := dict.fromkeys(change_set.problem for change_set in change_sets if change_set.problem):
        changes["problem"] = " ".join(problems)
    return changes


def _file(file: ChangedFile | ranges.FileDiff) -> Json:
    return {"path": file.name, "status": file.status, "kind": file.kind, "added": file.added, "removed": file.removed}


def _version(version: Version) -> Json:
    return {
        "number": version.number,
        "kind": version.kind,
        "parent": version.parent and version.parent.number,
        "cut_seq": version.cut_seq,
    }


def _entry(entry: Entry) -> Json:
    return {
        "seq": entry.seq,
        "version": entry.version.number,
        "turn": entry.turn and entry.turn.number,
        "type": entry.type,
        "created": entry.created,
        "text": entry.full_text,
        "replaces": entry.replaces,
        "cites": entry.cites,
        "data": entry.data,
    }
