"""The files of a commit or an index, by their names from the repository's root."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from review_app.errors import Refusal
from review_app.git.branch_state import fields
from review_app.git.runner import Git


class Entry(NamedTuple):
    mode: int
    blob: str


def in_tree(git: Git, tree: str) -> dict[bytes, Entry]:
    entries = {}
    for record in fields(git.run("ls-tree", "-r", "-z", tree)):
        details, _, name = record.partition(b"\t")
        mode, _, blob = details.decode().split()
        entries[name] = Entry(int(mode, 8), blob)
    return entries


def in_index(git: Git) -> dict[bytes, Entry]:
    entries = {}
    for record in fields(git.run("ls-files", "--stage", "-z")):
        details, _, name = record.partition(b"\t")
        mode, blob, stage = details.decode().split()
        if stage != "0":
            shown = name.decode(errors="backslashreplace")
            raise Refusal(f'"{shown}" has an unresolved conflict. Resolve it and run git add, then try again.')
        entries[name] = Entry(int(mode, 8), blob)
    return entries


def differing(one: Mapping[bytes, Entry], other: Mapping[bytes, Entry]) -> list[bytes]:
    return sorted({name for name, _ in one.items() ^ other.items()})


def put_in_index(git: Git, entries: Mapping[bytes, Entry | None], head: str) -> None:
    """None removes a file. `head` shows how long this repository's ids are."""
    removed = Entry(0, "0" * len(head))
    records = []
    for name, entry in entries.items():
        mode, blob = entry or removed
        records.append(b"%o %s\t%s\0" % (mode, blob.encode(), name))
    git.run("update-index", "-z", "--index-info", stdin=b"".join(records))


def read_blobs(git: Git, blobs: Iterable[str]) -> dict[str, bytes]:
    """As they are stored, without filters."""
    wanted = list(blobs)
    if not wanted:
        return {}
    output = git.run("cat-file", "--batch", stdin="\n".join([*wanted, ""]).encode())
    contents = {}
    position = 0
    for blob in wanted:
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        if not size.isdigit():
            raise Refusal(f"The repository lacks the object {blob}. Run git fsck to see what is wrong.")
        contents[blob] = output[start : start + int(size)]
        position = start + int(size) + 1
    return contents
