"""Keeps a long result's beginning and end, and says how much lies between."""

from pathlib import Path
from typing import BinaryIO

RESULT_BYTES = 50_000
STORED_BYTES = 64 * 1024 * 1024
# Leaves room within RESULT_BYTES for the mark, and for a tool's closing words.
END_BYTES = 24_000


def head_and_tail(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    return text if len(data) <= RESULT_BYTES else join_ends(data[:END_BYTES], data[-END_BYTES:], len(data))


def join_ends(head: bytes, tail: bytes, total: int) -> str:
    # A cut may fall inside a character, whose remains are dropped.
    return head.decode(errors="ignore") + _mark(total - len(head) - len(tail)) + tail.decode(errors="ignore")


def _mark(omitted: int) -> str:
    return f"\n[Output truncated: {omitted:,} bytes omitted]\n"


class Capture:
    """Takes any amount of output in bounded memory. Past `spill_after` bytes, up to STORED_BYTES go to a file."""

    def __init__(self, path: Path, spill_after: int = RESULT_BYTES) -> None:
        self._path = path
        self._spill_after = spill_after
        self._file: BinaryIO | None = None
        self._head = b""
        self._tail = b""
        self._total = 0
        self._written = 0

    def __enter__(self) -> "Capture":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._file is None:
            return
        with self._file:
            if unwritten := self._total - self._written:
                tail = self._tail[-unwritten:]
                mark = _mark(unwritten - len(tail)) if unwritten > len(tail) else ""
                self._file.write((mark + tail.decode(errors="ignore")).encode())

    @property
    def stored(self) -> Path | None:
        return self._path if self._file else None

    @property
    def text(self) -> str:
        if self._total <= RESULT_BYTES:
            return self._head.decode()
        return join_ends(self._head[:END_BYTES], self._tail, self._total)

    def add(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        if self._file is None and self._total + len(data) > self._spill_after:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("wb", buffering=0)
            self._written = self._file.write(self._head)
        if self._file and self._written == self._total and self._total + len(data) <= STORED_BYTES - RESULT_BYTES:
            self._written += self._file.write(data)
        self._head += data[: RESULT_BYTES - len(self._head)]
        self._tail = (self._tail + data)[-END_BYTES:]
        self._total += len(data)
