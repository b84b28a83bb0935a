"""What the file tools count as text, and the memory of which files a version has read."""

import codecs
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from review_app.errors import Refusal
from review_app.files import digest
from sessions_app.models import Read

CHUNK_BYTES = 256 * 1024
MIB = 1024 * 1024
# As in git, so that a file is binary here exactly when it is on the changed-files card.
SNIFFED_BYTES = 8000


def text_chunks(file: BinaryIO, name: str, verb: str) -> Iterator[bytes]:
    """The file's bytes, piece by piece. Raises a Refusal on meeting any that are not UTF-8 text."""
    chunk = file.read(CHUNK_BYTES)
    if b"\0" in chunk[:SNIFFED_BYTES] and not chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal(f'cannot {verb} "{name}": binary file')
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        while chunk:
            decoder.decode(chunk)
            yield chunk
            chunk = file.read(CHUNK_BYTES)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        raise Refusal(f'cannot {verb} "{name}": invalid UTF-8 text') from None


def check_size(file: BinaryIO, name: str, verb: str, limit: int) -> None:
    if os.fstat(file.fileno()).st_size > limit:
        raise Refusal(f'cannot {verb} "{name}": the file is larger than {limit // MIB:,} MiB; use a command instead')


def encoded(text: str, argument: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Refusal(f"{argument} holds half of a surrogate pair, which is not text; send whole characters") from None


def new_hash() -> "hashlib._Hash":
    """Gives `review_app.files.digest` piece by piece."""
    return hashlib.sha256()


def digest_of(file: BinaryIO) -> str:
    content = new_hash()
    while chunk := file.read(CHUNK_BYTES):
        content.update(chunk)
    return content.hexdigest()


def remember_read(version_id: int, path: Path, content_digest: str) -> None:
    Read.objects.bulk_create(
        [Read(version_id=version_id, path_digest=digest(bytes(path)), content_digest=content_digest)],
        update_conflicts=True,
        unique_fields=["version", "path_digest"],
        update_fields=["content_digest"],
    )


def digest_when_read(version_id: int, path: Path) -> str | None:
    reads = Read.objects.filter(version_id=version_id, path_digest=digest(bytes(path)))
    return reads.values_list("content_digest", flat=True).first()
