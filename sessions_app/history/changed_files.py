"""Which files a turn's steps and commands changed, without safety copies and what someone else changed meanwhile."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Left

from review_app.models import ChangedFile, ChangeSet, CommandRun, FileWrite, SeenChange
from review_app.state import path_key
from review_app.storage.files import display
from sessions_app.models import Entry, Session, Step, Turn, Worktree

LISTED_TURNS = 100
PROMPT_LENGTH = 300


@dataclass(frozen=True)
class Changer:
    """A turn that changed a file."""

    turn: Turn
    prompt: str
    is_in_another_checkout: bool


@dataclass(frozen=True)
class Changers:
    newest: list[Changer]
    total: int

    @property
    def unlisted(self) -> int:
        return self.total - len(self.newest)


def names_by_change_set(change_set_ids: Collection[int]) -> dict[int, list[str]]:
    paths: dict[int, set[Path]] = defaultdict(set)
    for rows in _own_changes(change_set__in=change_set_ids):
        for change_set_id, path in rows.values_list("change_set", "path"):
            paths[change_set_id].add(path)
    folders = ChangeSet.objects.filter(pk__in=paths).values_list("pk", "workspace")
    return {pk: sorted(display(folder, path) for path in paths[pk]) for pk, folder in folders}


def changers_of(path: Path, chat: Session, folder: Path) -> Changers:
    """The turns of all the owner's chats. `folder` is the chat's checkout; the file's twins in the others count too."""
    keys = {path_key(twin) for twin in _twins(path, chat, folder)}
    was_changed = Q()
    for rows in _own_changes(key__in=keys):
        was_changed |= Q(pk__in=rows.values("change_set"))
    change_sets = ChangeSet.objects.filter(was_changed).values("pk")
    # A branch has copies of its source's turns. The first is the one that did the work.
    has_original = Exists(Turn.objects.filter(change_set=OuterRef("change_set"), pk__lt=OuterRef("pk")))
    turns = Turn.objects.filter(~has_original, change_set__in=change_sets, session__owner=chat.owner_id)
    opening = Entry.objects.filter(session=OuterRef("session"), seq=OuterRef("seq"))
    prompt = Subquery(opening.values_list(Left("text", PROMPT_LENGTH)), output_field=TextField())
    described = turns.select_related("session").annotate(prompt=prompt)
    newest = [
        Changer(turn, turn.prompt, turn.session.worktree_id != chat.worktree_id)
        for turn in described.order_by("-started")[:LISTED_TURNS]
    ]
    total = turns.count() if len(newest) == LISTED_TURNS else len(newest)
    return Changers(newest, total)


def _twins(path: Path, chat: Session, folder: Path) -> list[Path]:
    if chat.workspace is None or not path.is_relative_to(folder):
        return [path]
    worktrees = Worktree.objects.filter(chats__workspace=chat.workspace).distinct()
    folders = [Path(chat.workspace.path), *(worktree.folder for worktree in worktrees)]
    return [path, *(other.resolve() / path.relative_to(folder) for other in folders)]


def _own_changes(**only: Any) -> list[QuerySet[Any]]:
    by_steps = FileWrite.objects.filter(**only).exclude(change_set=None).exclude(landed=None)
    by_commands = SeenChange.objects.filter(is_safety_copy=False, **only).exclude(command=None)
    # The first release did not watch commands, so a card is all that is known of a turn that ran one.
    ran_a_command = Step.objects.filter(turn__change_set=OuterRef("change_set"), tool__in=["bash", "subagent"])
    was_watched = Exists(CommandRun.objects.filter(change_set=OuterRef("change_set")))
    was_seen = Exists(SeenChange.objects.filter(change_set=OuterRef("change_set"), key=OuterRef("key")))
    on_old_cards = ChangedFile.objects.filter(~was_watched, ~was_seen, Exists(ran_a_command), by_step=False, **only)
    return [rows.order_by() for rows in (by_steps, by_commands, on_old_cards)]
