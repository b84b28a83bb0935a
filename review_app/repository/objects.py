"""Reads blobs, and the files of a commit or an index by their names from the repository's root."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from review_app.errors import Refusal
from review_app.repository import layout
from review_app.repository.running import Git, fields
from review_app.state import REPOSITORY


class GitFile(NamedTuple):
    mode: int
    blob: str

    @property
    def is_blob(self) -> bool:
        return self.mode != REPOSITORY


Tree = dict[bytes, GitFile]
# Steps for `Git.script`. The first lists the commit $1, which is empty before the first one.
LIST_TREE = '[ -z "$1" ] || git ls-tree -r -z "$1"'
LIST_INDEX = "git ls-files --stage -z"


def parse_tree(listed: bytes) -> Tree:
    """Parse what `git ls-tree -r -z` prints."""
    return {name: GitFile(mode, blob) for name, mode, _, blob in _records(listed)}


def in_tree(git: Git, tree: str) -> Tree:
    """Return the files of a commit or a tree."""
    return parse_tree(git.run("ls-tree", "-r", "-z", tree))


def parse_index(listed: bytes) -> Tree:
    """Parse what `git ls-files --stage -z` prints."""
    files = {}
    for name, mode, blob, stage in _records(listed):
        if stage != "0":
            shown = name.decode(errors="backslashreplace")
            raise Refusal(f'"{shown}" has an unresolved conflict. Resolve it and run git add, then try again.')
        files[name] = GitFile(mode, blob)
    return files


def _records(listed: bytes) -> Iterator[tuple[bytes, int, str, str]]:
    for record in fields(listed):
        details, _, name = record.partition(b"\t")
        mode, second, third = details.decode().split()
        yield name, int(mode, 8), second, third


def differing(one: Tree, other: Tree) -> list[bytes]:
    return sorted({name for name, _ in one.items() ^ other.items()})


def index_info(files: Mapping[bytes, GitFile | None], root: Path) -> bytes:
    """Return input for `git update-index -z --index-info`. None removes a file."""
    no_object = "0" * hashlib.new(layout.object_format(root)).digest_size * 2
    records = []
    for name, file in files.items():
        mode, blob = file or GitFile(0, no_object)
        records.append(b"%o %s\t%s\0" % (mode, blob.encode(), name))
    return b"".join(records)


def blob_sizes(git: Git, blobs: Collection[str]) -> dict[str, int]:
    """Return the blobs' sizes, without those that the repository lacks, as a partial clone may."""
    return {blob: size for blob, size, _ in _cat_file(git, "--batch-check", blobs)}


def read_blobs(git: Git, blobs: Collection[str]) -> dict[str, bytes]:
    """Return the blobs' contents as they are stored, without filters."""
    contents = {blob: content for blob, _, content in _cat_file(git, "--batch", blobs)}
    if missing := set(blobs).difference(contents):
        raise Refusal(f"The repository lacks the object {min(missing)}. Run git fsck to see what is wrong.")
    return contents


def _cat_file(git: Git, option: str, blobs: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
    if not blobs:
        return
    output = BytesIO(git.run("cat-file", option, stdin="".join(f"{blob}\n" for blob in blobs).encode()))
    while header := output.readline().split():
        if header[-1].isdigit():
            size = int(header[-1])
            content = output.read(size + 1)[:-1] if option == "--batch" else b""
            yield header[0].decode(), size, content


def submodules_in(git: Git, tree: str) -> dict[Path, str]:
    """Return each submodule's commit, by its name."""
    return {Path(os.fsdecode(name)): file.blob for name, file in in_tree(git, tree).items() if file.mode == REPOSITORY}
