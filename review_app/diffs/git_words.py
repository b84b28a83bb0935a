"""Says in words what a command did to git's state, and what a restore would do."""

import os
from collections.abc import Sequence
from pathlib import Path

from review_app.models import GitPart, SeenChange
from review_app.repository import git_state
from review_app.repository.git_state import DAMAGED, FOLDER, HEAD, INDEX, OBJECTS
from review_app.repository.refs import BRANCHES, STASH, TAGS
from review_app.storage import store
from review_app.storage.files import display
from review_app.visible import first_of

NAMED = 20
NOUNS = {HEAD: "HEAD", INDEX: "the index", STASH: "the stash", FOLDER: "the git folder", OBJECTS: "git’s objects"}


def noun_for(name: str) -> str:
    if name.startswith(TAGS):
        return f"the tag {_short(name)}"
    if name.startswith(BRANCHES):
        return f"the branch {_short(name)}"
    return NOUNS.get(name) or _short(name)


def place_of(root: Path, workspace: Path) -> str:
    """Return the words that name a nested repository, and none for the workspace's own."""
    return "" if workspace.is_relative_to(root) else f" in {display(workspace, root)}"


def what_moved(owner_id: int, workspace: Path, changes: Sequence[SeenChange]) -> list[str]:
    """Return a phrase for each change of state, such as "moved main from a1b2c3d to e4f5a6b"."""
    phrases = []
    for root in sorted({change.git_root for change in changes if change.git_root}):
        own = [change for change in changes if change.git_root == root]
        found = _about_folder(own) or _about_values(owner_id, own)
        phrases += [phrase + place_of(root, workspace) for phrase in found]
    return first_of(phrases, NAMED)


def _about_folder(changes: list[SeenChange]) -> list[str]:
    whole = [change for change in changes if change.git_part == GitPart.FOLDER]
    if any(change.after == DAMAGED for change in whole):
        return ["deleted or damaged the git folder"]
    if any(not git_state.is_whole(change.before) and git_state.is_whole(change.after) for change in whole):
        return ["made a git repository"]
    return []


def _about_values(owner_id: int, changes: list[SeenChange]) -> list[str]:
    by_name = {git_state.root_and_name(change.path)[1]: change for change in changes}
    by_name.pop(FOLDER, None)
    phrases = []
    for batch in store.batches(sorted(by_name, key=lambda name: name == INDEX)):
        sides = {name: (by_name[name].before, by_name[name].after) for name in batch}
        contents = store.fetch_many(owner_id, [state for pair in sides.values() for state in pair])
        for name, (before, after) in sides.items():
            phrases += _about_value(name, contents.get(before.digest, b""), contents.get(after.digest, b""))
    return phrases


def _about_value(name: str, before: bytes, after: bytes) -> list[str]:
    if name == INDEX:
        # The index follows the commit that is checked out, and that has a phrase of its own.
        return ["changed what is staged"] if git_state.base_of(before) == git_state.base_of(after) else []
    if name == STASH:
        dropped = [f"dropped the stash entry {entry}" for entry in _stash_entries(before, not_in=after)]
        return dropped + [f"stashed {entry}" for entry in _stash_entries(after, not_in=before)]
    if name == HEAD:
        return [f"checked out {_short(after)}"]
    if before and after:
        return [f"moved {_short(name)} from {_short(before)} to {_short(after)}"]
    return [f"deleted {noun_for(name)} ({_short(before)})" if before else f"made {noun_for(name)}"]


def what_returns(name: str, now: bytes, target: bytes) -> str:
    """Return the words of a restore's row, such as "Move main back to a1b2c3d"."""
    if name == INDEX:
        return "Put back what was staged"
    if name == STASH:
        returning = _stash_entries(target, not_in=now)
        leaving = _stash_entries(now, not_in=target)
        parts = [
            f"{verb} {', '.join(first_of(some, 3))}"
            for verb, some in (("with", returning), ("without", leaving))
            if some
        ]
        return ", ".join(["Put the stash back", *parts])
    if name == HEAD:
        return f"Go back to {_short(target)}"
    if now and target:
        return f"Move {_short(name)} back to {_short(target)}"
    return f"Bring back {noun_for(name)} at {_short(target)}" if target else f"Delete {noun_for(name)}"


def _stash_entries(stash: bytes, *, not_in: bytes) -> list[str]:
    others = git_state.listing_of(STASH, not_in)
    entries = git_state.listing_of(STASH, stash)
    return [_described(records) for commit, records in entries.items() if commit not in others]


def _described(records: list[bytes]) -> str:
    words = records[0].rpartition(b"\t")[0].decode(errors="backslashreplace")
    return f"“{words[:80]}”"


def _short(value: str | bytes) -> str:
    """Return a ref without its folder, or the start of an object's id."""
    text = os.fsencode(value).decode(errors="backslashreplace")
    if not text.startswith("refs/"):
        return text[:7]
    return text.removeprefix(TAGS if text.startswith(TAGS) else BRANCHES)
