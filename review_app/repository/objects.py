"""Reads blobs, and the files of a commit or an index by their names from the repository's root."""

from collections.abc import Collection, Iterator, Mapping
from io import BytesIO
from typing import NamedTuple

from review_app.errors import Refusal
from review_app.repository.running import Git, fields


class GitFile(NamedTuple):
    mode: int
    blob: str


Tree = dict[bytes, GitFile]


def parse_tree(listed: bytes) -> Tree:
    """Parse what `git ls-tree -r -z` prints."""
    return {name: GitFile(mode, blob) for name, mode, _, blob in _records(listed)}


def in_index(git: Git) -> Tree:
    files = {}
    for name, mode, blob, stage in _records(git.run("ls-files", "--stage", "-z")):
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


def index_info(files: Mapping[bytes, GitFile | None], head: str) -> bytes:
    """Return input for `git update-index -z --index-info`. None removes a file; `head` shows how long an id is."""
    records = []
    for name, file in files.items():
        mode, blob = file or GitFile(0, "0" * len(head))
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
