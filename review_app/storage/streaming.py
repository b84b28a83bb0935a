"""Hashes and copies open files in pieces, so that memory does not grow with their size. Holes are never read."""

import errno
import fcntl
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

PIECE_BYTES = 1024 * 1024
# From the kernel's fs.h. Python names it only from 3.12.
FICLONE = 0x40049409


def digest_of(handle: int, size: int) -> str:
    """Return the hash of the file's first `size` bytes."""
    hashed = hashlib.sha256()
    position = 0
    for start, piece in chain(_pieces(handle, size), [(size, b"")]):
        for zeros in range(position, start, PIECE_BYTES):
            hashed.update(bytes(min(PIECE_BYTES, start - zeros)))
        hashed.update(piece)
        position = start + len(piece)
    return hashed.hexdigest()


def copy(source: int, target: int) -> None:
    """Fill an empty file from another one. Where the disk can clone, they share their blocks."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.ioctl(target, FICLONE, source)
            return
    size = os.fstat(source).st_size
    with open(target, "wb", closefd=False) as file:
        for start, piece in _pieces(source, size):
            file.seek(start)
            file.write(piece)
        file.truncate(size)


def _pieces(handle: int, size: int) -> Iterator[tuple[int, bytes]]:
    """Yield the bytes outside the file's holes, each piece with its offset."""
    position = 0
    while position < size:
        try:
            position = os.lseek(handle, position, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                return
            raise
        piece = os.pread(handle, max(min(PIECE_BYTES, size - position), 0), position)
        if not piece:
            return
        yield position, piece
        position += len(piece)
