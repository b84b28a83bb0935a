"""What a workspace's safety copies take and leave out, and the person's say in that."""

from dataclasses import dataclass
from pathlib import Path

from review_app.access import Uncopied
from review_app.errors import Refusal
from review_app.recording.safety import budget, extent
from review_app.storage.files import display
from sessions_app.models import Workspace, Worktree
from sessions_app.models.rules import Rule
from sessions_app.sandbox import uncopied

MOST_CHOICES = 200


@dataclass(frozen=True)
class Overview:
    used: budget.Amount
    """Of the folder and its worktrees together."""
    allowed: budget.Amount
    """For each of them."""
    exempt: list[str]
    caches: int
    """How many of the exempt folders are Python's bytecode, which are too many to list."""
    read_only: list[tuple[str, Rule]]
    """What has no copy, in words, with the rule that would let commands change it."""


def used_by(workspace: Workspace) -> budget.Amount:
    worktrees = Worktree.objects.filter(chats__workspace=workspace).distinct()
    folders = [Path(workspace.path).resolve(), *(worktree.folder for worktree in worktrees)]
    return budget.used(workspace.owner_id, *folders)


def overview(workspace: Workspace) -> Overview:
    folder = Path(workspace.path).resolve()
    found = extent.newest(workspace.owner_id, folder)
    names = {display(folder, Path(name)) for name in found.exempt} | workspace.wants_copies.keys()
    exempt = sorted(name for name in names if not workspace.wants_copies.get(name))
    listed = [name for name in exempt if Path(name).name != "__pycache__"]
    read_only = []
    for each in (Uncopied(Path(name), size) for name, size in found.uncopied.items()):
        rule = uncopied.rule_for(folder, each)
        if rule not in workspace.rules and rule.value not in exempt:
            read_only.append((uncopied.in_words(folder, [each]), rule))
    return Overview(used_by(workspace), budget.whole(), listed, len(exempt) - len(listed), read_only)


def choose(workspace: Workspace, written: str, *, wants_copies: bool) -> None:
    """Has a file or folder copied or left out from the next turn on, whatever Oda would judge."""
    name = Path(written.strip())
    if not name.parts or name.is_absolute() or {"..", ".git"} & set(name.parts) or not written.strip().isprintable():
        raise Refusal(
            "That is not a file or folder of the project. Write its path from the workspace, such as out/cache."
        )
    with workspace.changing("wants_copies"):
        workspace.wants_copies[str(name)] = wants_copies
        if len(workspace.wants_copies) > MOST_CHOICES:
            raise Refusal(f"A workspace can have {MOST_CHOICES} such choices. Name a folder that holds several.")
