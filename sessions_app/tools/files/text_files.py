"""What the file tools count as text."""

import codecs
import os
from collections.abc import Iterator
from typing import BinaryIO

from review_app.compare import is_binary
from review_app.errors import Refusal

CHUNK_BYTES = 256 * 1024
MIB = 1024 * 1024


def text_chunks(file: BinaryIO, name: str, verb: str) -> Iterator[bytes]:
    """The file's bytes, piece by piece. Raises a Refusal on meeting any that are not UTF-8 text."""
    chunk = file.read(CHUNK_BYTES)
    is_utf16 = chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_binary(chunk) and not is_utf16:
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
