"""Keeps copies of uncommitted files while hooks run, since pre-commit and lint-staged take edits off the disk.

A hook that is stopped, or whose own way back fails, never returns them.
"""

import json
import os
import stat
from pathlib import Path

from django.conf import settings

from review_app.git import copying, merging
from review_app.git.merging import FileContent
from review_app.repository.running import Git, fields
from review_app.storage import disk

DIFF = "git diff --name-only --no-renames --ignore-submodules -z"
# The first lists what differs from the index, and the second what differs from the commit $1.
LIST_EDITED = [f"{DIFF} --", f'{DIFF} "${{1:-$(git hash-object -t tree /dev/null)}}" --']


def keep(git: Git, head: str, place: Path) -> None:
    """Copy into `place` the files that differ from git's index, or from `head`."""
    root = git.folder
    tree, *listed = git.script("diff", ["git write-tree", *LIST_EDITED], head)
    edited = [[name for name in _names(each) if not _is_large(root / name)] for each in listed]
    (place / "edited").unlink(missing_ok=True)
    copying.delete_folder(place / "files")
    (place / "files").mkdir()
    copying.mirror(root, place / "files", [Path(name) for names in edited for name in names])
    (place / "listing").write_text(json.dumps([tree.decode().strip(), *edited]))
    (place / "listing").replace(place / "edited")


def put_back(git: Git, head: str, place: Path) -> None:
    """Put back the edits that are gone from the disk. Whatever else has changed in a file stays, or is in git."""
    if not (place / "edited").exists():
        return
    tree, unstaged, uncommitted = json.loads((place / "edited").read_text())
    still_unstaged, still_uncommitted = (set(_names(listed)) for listed in git.script("diff", LIST_EDITED, head))
    gone = {*(set(unstaged) - still_unstaged), *(set(uncommitted) - still_uncommitted)}
    copying.mirror(place / "files", git.folder, map(Path, gone))
    for name in map(Path, set(unstaged) - gone):
        if merged := _with_edits_back(git, tree, place, name):
            (place / "merged" / name).parent.mkdir(parents=True, exist_ok=True)
            (place / "merged" / name).write_bytes(merged.content)
            (place / "merged" / name).chmod(stat.S_IMODE(merged.mode))
            copying.mirror(place / "merged", git.folder, [name])


def _with_edits_back(git: Git, tree: str, place: Path, name: Path) -> FileContent | None:
    """Return the file with both, if a hook rewrote it while its edits were away."""
    before, now = copy_of(place, name), _read(git.folder / name)
    if before == now or not (before.is_text and now.is_text):
        return None
    staged = FileContent(before.mode, git.try_run("cat-file", "--filters", f"{tree}:{name}").stdout)
    if merging.counts(staged, merging.surviving(staged, before, now)) is not None:
        return None
    merged = merging.merge(staged, now, before)
    return merged if isinstance(merged, FileContent) else None


def copy_of(place: Path, name: Path) -> FileContent:
    return _read(place / "files" / name)


def _read(path: Path) -> FileContent:
    state, content = disk.read_file(path)
    return FileContent() if content is None else FileContent(state.mode, content)


def _names(listed: bytes) -> list[str]:
    return list(map(os.fsdecode, fields(listed)))


def _is_large(path: Path) -> bool:
    return os.path.isfile(path) and path.lstat().st_size > settings.ODA_RESTORE_BYTES
