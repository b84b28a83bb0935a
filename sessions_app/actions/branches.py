"""Branch into a new conversation: a separate chat that starts with a copy of one path."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.db import transaction

from review_app.errors import Refusal
from sessions_app.actions import attachments, chats
from sessions_app.models import Entry, Session, Step, Turn, Version


@transaction.atomic
def branch(version: Version, turn: Turn, *, with_answer: bool) -> Session:
    """Without its answer, the turn's prompt goes into the new chat's message box."""
    source = version.session
    if source.parent_id:
        raise Refusal("subagent Sessions cannot be branched")
    if with_answer and turn.running:
        raise Refusal("stop the running turn before branching")
    end = turn.entries.latest("seq").seq + 1 if with_answer else turn.seq
    chat = chats.create(
        source.owner,
        source.workspace,
        mode=source.mode,
        model_key=source.model_key,
        branched_from=source,
        title=f"{source} (branch)",
        last_seq=end - 1,
    )
    first = chat.current_version()
    if not with_answer:
        first.returned = attachments.returnable(source.entries.get(seq=turn.seq))
        first.save()
    chat.attachments.set(source.attachments.all())
    turns = list(version.path_turns().filter(seq__lt=end))
    steps = list(Step.objects.filter(turn__in=version.path_turns().filter(seq__lt=end)).order_by("pk"))
    turn_ids = _copy_turns(turns, first)
    _copy_entries(list(version.path_entries().filter(seq__lt=end)), first, turn_ids)
    _copy_steps(steps, chat, turn_ids)
    return chat


def _copy_turns(turns: Sequence[Turn], version: Version) -> dict[int, int]:
    originals = [turn.pk for turn in turns]
    for turn in turns:
        turn.pk, turn.session, turn.version, turn.opens_version = None, version.session, version, False
    return {pk: copy.pk for pk, copy in zip(originals, Turn.objects.bulk_create(turns), strict=True)}


def _copy_entries(entries: Sequence[Entry], version: Version, turn_ids: dict[int, int]) -> None:
    # Entries keep their numbers, so what they cite and replace stays right.
    for entry in entries:
        entry.pk, entry.session, entry.version = None, version.session, version
        entry.turn_id = turn_ids[entry.turn_id] if entry.turn_id else None
    Entry.objects.bulk_create(entries)


def _copy_steps(steps: Sequence[Step], chat: Session, turn_ids: dict[int, int]) -> None:
    parents = {step.pk: step.parent_id for step in steps}
    for step in steps:
        step.pk, step.parent_id, step.turn_id = None, None, turn_ids[step.turn_id]
        if step.stored_result and Path(step.stored_result.path).exists():
            chat.results_folder.mkdir(parents=True, exist_ok=True)
            copy = shutil.copy(step.stored_result.path, chat.results_folder)
            step.stored_result = str(Path(copy).relative_to(settings.MEDIA_ROOT))
    copies = dict(zip(parents, Step.objects.bulk_create(steps), strict=True))
    for pk, parent in parents.items():
        copies[pk].parent = copies[parent] if parent else None
    Step.objects.bulk_update([step for step in steps if step.parent], ["parent"])
