"""Branch into a new conversation: a separate chat that starts with a copy of one path."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.db import transaction

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.actions.conversation import attachments, chats, comments, planning
from sessions_app.actions.worktrees import creation
from sessions_app.models import Entry, Session, Step, Turn, Version, Worktree
from sessions_app.models.payloads import NoteKind
from sessions_app.runner import baselines
from sessions_app.tools.files import reads


def branch_into_worktree(version: Version, turn: Turn) -> Session:
    """The worktree starts from the source's files as they are now."""
    source = version.session
    worktree = creation.make(source, name=source.title)
    with creation.discarded_if_refused(source, worktree):
        chat = branch(version, turn, with_answer=True, worktree=worktree)
    baselines.measure(chat)
    text = f"From here on this chat works in a worktree, on the branch {worktree.branch}: {worktree.folder}"
    with record.locked(chat):
        record.append(chat, chat.current_version().pk, [record.note(NoteKind.WORKTREE, text, shown=True)])
    return chat


@transaction.atomic
def branch(version: Version, turn: Turn, *, with_answer: bool, worktree: Worktree | None = None) -> Session:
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
        worktree=worktree or source.worktree,
        mode=source.mode,
        mode_after_plan=source.mode_after_plan,
        model_key=source.model_key,
        effort=source.effort,
        branched_from=source,
        title=f"{source} (branch)",
        last_seq=end - 1,
    )
    first = chat.current_version()
    if not with_answer:
        prompt = source.entries.get(seq=turn.seq)
        first.returned = attachments.returnable(source.owner, [(prompt.typed_text, prompt.attachments)])
        first.save()
        comments.give_back(chat, prompt.as_message.comments)
        planning.go_back_to(chat, turn)
    chat.attachments.set(source.attachments.all())
    for menu in source.agent_menus.all():
        chat.agent_menus.create(command=menu.command, offer=menu.offer, picks=menu.picks, heard=menu.heard)
    turns = list(version.path_turns().filter(seq__lt=end))
    steps = list(Step.objects.filter(turn__in=version.path_turns().filter(seq__lt=end)).order_by("pk"))
    turn_ids = _copy_turns(turns, first)
    entries = list(version.path_entries().filter(seq__lt=end))
    _copy_entries(entries, first, turn_ids)
    entries_by_seq = {entry.seq: entry for entry in entries}
    for step in steps:
        step.call_entry = entries_by_seq[step.call_seq] if step.call_seq else None
    _copy_steps(steps, chat, turn_ids)
    reads.copy_to_branch(version, first, before_seq=end)
    return chat


def _copy_turns(turns: Sequence[Turn], version: Version) -> dict[int, int]:
    originals = [turn.pk for turn in turns]
    for turn in turns:
        turn.pk = None
        turn.session = version.session
        turn.version = version
        turn.opens_version = False
    return {pk: copy.pk for pk, copy in zip(originals, Turn.objects.bulk_create(turns), strict=True)}


def _copy_entries(entries: Sequence[Entry], version: Version, turn_ids: dict[int, int]) -> None:
    # Entries keep their numbers, so what they cite and replace stays right.
    for entry in entries:
        entry.pk = None
        entry.session = version.session
        entry.version = version
        entry.turn_id = turn_ids[entry.turn_id] if entry.turn_id else None
    Entry.objects.bulk_create(entries)


def _copy_steps(steps: Sequence[Step], chat: Session, turn_ids: dict[int, int]) -> None:
    parents = {step.pk: step.parent_id for step in steps}
    for step in steps:
        step.copied_from = step.copied_from or step.pk
        step.pk = None
        step.parent_id = None
        step.turn_id = turn_ids[step.turn_id]
        if step.stored_result and Path(step.stored_result.path).exists():
            chat.results_folder.mkdir(parents=True, exist_ok=True)
            copy = shutil.copy(step.stored_result.path, chat.results_folder)
            step.stored_result = str(Path(copy).relative_to(settings.MEDIA_ROOT))
    copies = dict(zip(parents, Step.objects.bulk_create(steps), strict=True))
    for pk, parent in parents.items():
        copies[pk].parent = copies[parent] if parent else None
    Step.objects.bulk_update([step for step in steps if step.parent], ["parent"])
