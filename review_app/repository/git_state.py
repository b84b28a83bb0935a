"""Git's state as named values: HEAD, each branch and tag, the stash and the index.

Each value is recorded and restored as if it were a file, under a path that no file has. So the journal, the reports and
undo need no second form for them.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.errors import Refusal
from review_app.repository import layout, private_git, refs
from review_app.repository.private_git import IndexCopy
from review_app.repository.refs import BRANCHES, STASH, TAGS
from review_app.repository.running import as_fields, fields
from review_app.state import ABSENT, GIT_STATE, State

Values = dict[str, bytes]
"""By name: a ref has its object's id, and HEAD an id or a branch's full name. `Listing` reads the other two."""
Listing = dict[bytes, list[bytes]]
"""The records of the index by file name, or those of the stash by commit, oldest first."""

PLACE = "/.git/(state)/"
HEAD = "HEAD"
INDEX = "index"
# These two stand for the git folder as a whole, and for objects that were deleted from it.
FOLDER = "folder"
OBJECTS = "objects"
KEPT_REFS = (BRANCHES, TAGS, "refs/notes/")
DAMAGED = State.of(b"damaged", GIT_STATE)
# The index starts with a record of the commit that was checked out, since it says what is staged only beside that.
BASE = b"/base"
INTENDED = b"N"
INTENT_TO_ADD = 1 << 29
EMPTY_BLOBS = [hashlib.new(name, b"blob 0\0").hexdigest().encode() for name in ("sha1", "sha256")]


def path_of(root: Path, name: str) -> Path:
    return Path(f"{root}{PLACE}{name}")


def root_and_name(path: Path) -> tuple[Path, str]:
    root, _, name = str(path).rpartition(PLACE)
    return Path(root), name


def state_of(value: bytes | None) -> State:
    return State.of(value, GIT_STATE) if value else ABSENT


def read(root: Path, access: Access | None) -> Values | None:
    """Return the state, or None if git cannot read it. Without an `access`, the stash is left out."""
    common = layout.common_folder(root)
    if not layout.proven_common_folder(root) or not all((common / name).is_dir() for name in ("objects", "refs")):
        return None
    found = refs.read(root, KEPT_REFS, stash_for=access)
    try:
        found.checked()
        with private_git.with_index_of(root, time.monotonic() + settings.ODA_SNAPSHOT_SECONDS) as copy:
            staged = _staged(copy)
    except (Refusal, OSError):
        return None
    plain = {ref: name for ref, name in found.commits.items() if not found.targets[ref]}
    values = {ref: name.encode() for ref, name in plain.items() if ref.startswith(KEPT_REFS)}
    values[HEAD] = os.fsencode(BRANCHES + found.branch if found.branch else found.head)
    values[INDEX] = b"%s\t%s\0%s" % (found.head.encode(), BASE, staged)
    if found.stash:
        values[STASH] = as_fields(f"{words}\t{commit}".encode() for commit, words in found.stash.items())
    return values


def _staged(copy: IndexCopy) -> bytes:
    """Return the index's records. Each starts with git's letter for its flags, or with ours for `git add -N`."""
    listed = copy.git.run(*copy.ls_files, "--stage", "-v")
    if not any(empty in listed for empty in EMPTY_BLOBS):
        return listed
    # Only this listing shows the flag.
    flags = re.findall(rb"\0[^\0]*?\tflags: ([0-9a-f]+)\n", copy.git.run(*copy.ls_files, "--debug"))
    marked = zip(fields(listed), flags, strict=True)
    return as_fields(INTENDED + record[1:] if int(flag, 16) & INTENT_TO_ADD else record for record, flag in marked)


def fingerprint(root: Path, values: Values | None) -> State:
    """Return a state for the whole git folder, which changes whenever one of its values does."""
    if values is None:
        return DAMAGED if os.path.lexists(root / ".git") else ABSENT
    return state_of(repr(sorted((name, state_of(value).digest) for name, value in values.items())).encode())


def is_whole(folder: State) -> bool:
    return folder not in (ABSENT, DAMAGED)


def checked_out(values: Mapping[str, bytes]) -> bytes:
    """Return the commit that HEAD leads to, or b"" before the first one."""
    head = values.get(HEAD, b"")
    return values.get(os.fsdecode(head), b"") if head.startswith(b"refs/") else head


def listing_of(name: str, value: bytes) -> Listing:
    """Parse the index or the stash. Each record is its details, a tab and its key."""
    listing: Listing = {}
    for record in fields(value):
        # A file's name may hold a tab, and so may a stash entry's description.
        key = record.partition(b"\t")[2] if name == INDEX else record.rpartition(b"\t")[2]
        listing.setdefault(key, []).append(record)
    return listing


def base_of(index: bytes) -> bytes:
    return index.partition(b"\t")[0]


def with_base(index: bytes, commit: bytes) -> bytes:
    return commit + index.removeprefix(base_of(index))


def taken_back(name: str, now: bytes, *, before: bytes, after: bytes) -> bytes:
    """Return the index or stash without the change from `before` to `after`. Records that changed since then stay."""
    if now == after:
        return before
    current, old, new = (listing_of(name, value) for value in (now, before, after))
    merged = {key: records for key, records in old.items() if key not in new or key in current} | current
    for key in old.keys() | new.keys():
        if current.get(key) == new.get(key):
            merged[key] = old.get(key, [])
    keys = sorted(merged, key=lambda key: (key != BASE, key)) if name == INDEX else merged
    return as_fields(record for key in keys for record in merged[key])


def objects_named(values: Iterable[tuple[str, bytes]]) -> set[bytes]:
    """Return the ids of the objects that these values need."""
    named: set[bytes] = set()
    for name, value in values:
        if name == INDEX:
            details = (record.partition(b"\t")[0].split() for record in fields(value)[1:])
            # A submodule's commit lies in another repository.
            named.update(object_id for tag, mode, object_id, _ in details if mode != b"160000" and tag != INTENDED)
        elif name == STASH:
            named.update(listing_of(name, value))
        elif value and not value.startswith(b"refs/"):
            named.add(value)
    return named
