"""Says what differs between a safety manifest and the one before it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from review_app.access import Access
from review_app.models import GitPart
from review_app.recording.safety import git_folders
from review_app.recording.safety.taking import Copies
from review_app.recording.snapshots import manifest
from review_app.recording.snapshots.manifest import Entries
from review_app.recording.snapshots.snapshot import Snapshot
from review_app.repository import git_state, history, refs
from review_app.repository.git_state import DAMAGED, FOLDER
from review_app.state import ABSENT, UNCOPIED_FOLDER, State
from review_app.storage import store


@dataclass(frozen=True)
class Change:
    path: Path
    before: State
    after: State
    git_root: Path | None = None
    git_part: str = ""
    name_in_git: bytes = b""
    is_foreign: bool = False
    """It happened in another checkout of the repository, so it is no command's of this one."""


def between(owner_id: int, access: Access, copies: Copies, recorded: Snapshot) -> list[Change]:
    folders = git_folders.GitFolders(copies.previous_extent, copies.extent)
    found = list(_deleted_without_copy(copies))
    in_git: dict[Path, list[Change]] = defaultdict(list)
    for name, before, after in _differing(copies, recorded, access.workspace):
        change = Change(Path(os.fsdecode(name)), before, after)
        if place := folders.place_of(name):
            root, name_in_git = place
            part = git_folders.part_of(name_in_git).value
            in_git[root].append(replace(change, git_root=root, git_part=part, name_in_git=name_in_git))
        else:
            found.append(change)
    for root, changes in in_git.items():
        found += _in_repository(owner_id, access, copies, root, changes)
    return found


def _differing(copies: Copies, recorded: Snapshot, workspace: Path) -> Iterator[tuple[bytes, State, State]]:
    """A file may pass between the two kinds of manifest, as it grows or becomes ignored."""
    if copies.is_unchanged:
        return
    root = os.fsencode(recorded.root).rstrip(b"/") + b"/"
    unlisted = (*copies.extent.unlisted(), *copies.previous_extent.unlisted(), *_newly_reached(copies, workspace))
    unknown = tuple(path + b"/" for path in unlisted)

    def record_of(name: bytes, safety: Entries, snapshot: Entries) -> bytes | None:
        record = safety.get(name) or snapshot.get(name.removeprefix(root))
        return None if manifest.state_of(record).is_repository else record

    for name in sorted({name for name, _ in copies.entries.items() ^ copies.previous.items()}):
        old = record_of(name, copies.previous, recorded.previous)
        new = record_of(name, copies.entries, recorded.entries)
        before = manifest.state_of(old)
        after = manifest.state_of(new)
        if before.is_folder and (after.exists or os.path.isdir(name)):
            before = ABSENT
        if after.is_folder:
            after = ABSENT
        if old and new and before.was_read != after.was_read and manifest.same_times(old, new):
            continue
        if not before.same(after) and not (name + b"/").startswith(unknown):
            yield name, before, after


def _newly_reached(copies: Copies, workspace: Path) -> list[bytes]:
    """Return the git folders outside the workspace that were not listed before. Their files are not new."""
    before, now = (
        {common for _, common in extent.repositories.values()} for extent in (copies.previous_extent, copies.extent)
    )
    return [os.fsencode(common) for common in now - before if not Path(common).is_relative_to(workspace)]


def _deleted_without_copy(copies: Copies) -> Iterator[Change]:
    earlier = copies.previous_extent
    for name in (*earlier.exempt, *earlier.too_many):
        if not os.path.lexists(name):
            yield Change(Path(name), UNCOPIED_FOLDER, ABSENT)


def _in_repository(owner_id: int, access: Access, copies: Copies, root: Path, changes: list[Change]) -> list[Change]:
    """Damage shows as two changes of the whole folder: to DAMAGED, and on to whatever git makes of it now."""
    path = git_state.path_of(root, FOLDER)
    before, after = (manifest.state_of(entries.get(os.fsencode(path))) for entries in (copies.previous, copies.entries))
    if git_state.is_whole(before):
        # New objects do no harm, and the person's next commit may need them.
        changes = [change for change in changes if change.git_part != GitPart.OBJECT or change.before.exists]
    changes = [change for change in changes if change.git_part != GitPart.FOLDER]
    states = [before, after]
    if git_state.is_whole(before) and (after == ABSENT or _is_damaged(owner_id, access, copies, root, changes)):
        states.insert(1, DAMAGED)
    whole = [Change(path, old, new, root, GitPart.FOLDER.value) for old, new in pairwise(states) if old != new]
    return [*_with_other_checkouts_marked(copies, root, _with_deletions_listed(changes)), *whole]


def _is_damaged(owner_id: int, access: Access, copies: Copies, root: Path, changes: list[Change]) -> bool:
    """Return whether a ref is broken, or an object is missing that the refs need or that HEAD needed."""
    if any(_is_broken(copies, root, change) for change in changes):
        return True
    if not any(change.git_part == GitPart.OBJECT for change in changes):
        return False
    now = _values(owner_id, root, copies.entries)
    needed = git_state.objects_named(now.items()) | {git_state.checked_out(_values(owner_id, root, copies.previous))}
    return not history.is_complete(root, access, filter(None, needed))


def _is_broken(copies: Copies, root: Path, change: Change) -> bool:
    name = change.name_in_git
    if change.git_part == GitPart.OBJECT:
        return change.after.exists and b"/pack/" not in name
    is_ref = name.startswith((b"refs/heads/", b"refs/tags/")) or name == b"refs/stash"
    as_state = os.fsencode(git_state.path_of(root, os.fsdecode(name)))
    return is_ref and change.after.exists and as_state in copies.previous and as_state not in copies.entries


def _values(owner_id: int, root: Path, entries: Entries) -> git_state.Values:
    prefix = os.fsencode(root) + git_folders.STATE_PLACE
    names = [name for name in entries if name.startswith(prefix)]
    values: git_state.Values = {}
    for batch in store.batches(names):
        states = {os.fsdecode(name.removeprefix(prefix)): manifest.state_of(entries[name]) for name in batch}
        contents = store.fetch_many(owner_id, states.values())
        values |= {name: contents[state.digest] for name, state in states.items() if state.digest in contents}
    return values


def _with_deletions_listed(changes: list[Change]) -> list[Change]:
    """Another checkout's git folder, or a file of Git LFS, can be put back by itself if it was deleted."""
    deleted = [change.name_in_git for change in changes if not change.after.exists]
    heads = [name for name in deleted if re.fullmatch(rb"(worktrees|modules)/.+/HEAD", name) and b"/logs/" not in name]
    gone = (b"lfs/objects/", *(name.removesuffix(b"HEAD") for name in heads))
    return [
        replace(change, git_part=GitPart.SETTING.value)
        if not change.after.exists and change.name_in_git.startswith(gone)
        else change
        for change in changes
    ]


def _with_other_checkouts_marked(copies: Copies, root: Path, changes: list[Change]) -> Iterator[Change]:
    own, common = map(Path, (copies.previous_extent.repositories | copies.extent.repositories)[str(root)])
    heads = refs.heads_of_other_checkouts(own, common)
    elsewhere = {branch for head, branch in heads.items() if os.fsencode(head) in copies.previous}
    for change in changes:
        is_theirs = change.git_part == GitPart.STATE and git_state.root_and_name(change.path)[1] in elsewhere
        yield replace(change, is_foreign=is_theirs and change.after.exists)
