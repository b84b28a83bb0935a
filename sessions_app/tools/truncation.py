"""Keeps a long result's beginning and end, and says how much lies between."""

import re
from pathlib import Path
from typing import BinaryIO

from sessions_app import outages

RESULT_BYTES = 50_000
STORED_BYTES = 64 * 1024 * 1024
# Leaves room within RESULT_BYTES for the mark, and for a tool's closing words.
END_BYTES = 24_000
MARK = re.compile(r"\n\[Output truncated: [\d,]+ bytes omitted\]\n")


def head_and_tail(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    if len(data) <= RESULT_BYTES:
        return text
    return join_ends(data[:END_BYTES], data[-END_BYTES:], len(data))


def join_ends(head: bytes, tail: bytes, total: int) -> str:
    omitted = total - len(head) - len(tail)
    # A cut may fall inside a character, whose remains are dropped.
    return head.decode(errors="ignore") + _mark(omitted) + tail.decode(errors="ignore")


def with_advice(truncated: str, advice: str) -> str:
    """Puts a line on how to get the rest where the rest is missing."""
    return MARK.sub(lambda mark: f"{mark[0]}{advice}\n", truncated, count=1)


def _mark(omitted: int) -> str:
    return f"\n[Output truncated: {omitted:,} bytes omitted]\n"


def _may_store(total: int) -> bool:
    if total <= RESULT_BYTES:
        return True
    return total <= STORED_BYTES - RESULT_BYTES and outages.has_room_for(RESULT_BYTES)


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
            self._file.write(self._unwritten_end().encode())

    def _unwritten_end(self) -> str:
        """What came after the file was full, as far as the tail still holds it."""
        unwritten = self._total - self._written
        if not unwritten:
            return ""
        tail = self._tail[-unwritten:]
        text = tail.decode(errors="ignore")
        if unwritten > len(tail):
            return _mark(unwritten - len(tail)) + text
        return text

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
        new_total = self._total + len(data)
        if self._file is None and new_total > self._spill_after:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("wb", buffering=0)
            self._written = self._file.write(self._head)
        has_gap = self._written < self._total
        if self._file and not has_gap and _may_store(new_total):
            self._written += self._file.write(data)
        self._head += data[: RESULT_BYTES - len(self._head)]
        self._tail = (self._tail + data)[-END_BYTES:]
        self._total = new_total
