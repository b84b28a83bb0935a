"""Leaves a call's arguments in its entry alone, and gives rejected steps the code that replaces their wording."""

from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery

# An entry may hold a whole file.
ROWS_AT_ONCE = 200


def rewrite(rows: Any, column: str, change: Any) -> None:
    """`change` alters the column's JSON in place."""
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk").values_list("pk", column)[:ROWS_AT_ONCE]):
        for last, value in batch:
            if change(value):
                rows.filter(pk=last).update(**{column: value})


def drop_arguments(data: dict[str, Any]) -> bool:
    parts = data.get("response", {}).get("parts")
    calls = [part for part in parts if part.get("part_kind") == "tool-call"] if isinstance(parts, list) else []
    for call in calls:
        call["args"] = None
    return bool(calls)


def drop_lines(card: dict[str, Any]) -> bool:
    return bool(card.pop("lines", None))


def keep_arguments_once(apps: Any, editor: Any) -> None:
    entries = apps.get_model("sessions_app", "Entry").objects.using(editor.connection.alias)
    steps = apps.get_model("sessions_app", "Step").objects.using(editor.connection.alias)
    turns = apps.get_model("sessions_app", "Turn").objects.using(editor.connection.alias)

    chat = turns.filter(pk=OuterRef(OuterRef("turn"))).values("session")
    call = entries.filter(session=Subquery(chat), seq=OuterRef("call_seq"), type="call").values("pk")
    steps.exclude(call_seq=None).update(call_entry=Subquery(call))
    steps.exclude(call_entry=None).update(own_arguments={})
    entries.filter(type="call").update(text="")
    rewrite(entries.filter(type="answer"), "data", drop_arguments)
    rewrite(steps.filter(tool="write"), "card", drop_lines)
    steps.filter(state="rejected", result__startswith="Error: Rejected by Auto review").update(refusal="auto-review")


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0003_typed_record")]
    operations = [migrations.RunPython(keep_arguments_once)]
