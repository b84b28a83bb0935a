"""Line comparisons that count as `git diff --numstat` does."""

import io
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from django.conf import settings

from review_app.repository import private_git
from review_app.repository.running import GitFailed

SNIFFED_BYTES = 8000
CONTEXT = 3
# Up to here a comparison is sure to be quick. Longer ones run in a process, which can be stopped.
IN_PROCESS_LINES = 5000
STEP_LINES = 2000
STEP_LINE_LENGTH = 2000
STEP_CHARACTERS = 200_000
HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Hunk(NamedTuple):
    """One unbroken run of changed lines: `old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


@dataclass(frozen=True)
class Comparison:
    hunks: list[Hunk]
    timed_out: bool = False

    @property
    def added(self) -> int:
        return sum(hunk.new_end - hunk.new_start for hunk in self.hunks)

    @property
    def removed(self) -> int:
        return sum(hunk.old_end - hunk.old_start for hunk in self.hunks)


def is_binary(content: bytes) -> bool:
    """Judges as git does."""
    return b"\0" in content[:SNIFFED_BYTES]


def split_lines(content: bytes) -> list[bytes]:
    """Lines with their endings. As in git, only a line feed ends one."""
    return io.BytesIO(content).readlines()


def line_text(line: bytes) -> str:
    return line.removesuffix(b"\n").removesuffix(b"\r").decode(errors="backslashreplace")


def compare(before: bytes, after: bytes, *, ignore_whitespace: bool = False, seconds: float = 0) -> Comparison:
    """Find the changed lines. Long files get `seconds`, or ODA_COMPARE_MS, and then count as changed throughout."""
    if ignore_whitespace:
        before = _without_whitespace(before)
        after = _without_whitespace(after)
    if before == after:
        return Comparison([])
    whole = Hunk(0, _count_lines(before), 0, _count_lines(after))
    if not before or not after:
        return Comparison([whole])
    if max(whole) > IN_PROCESS_LINES:
        try:
            return Comparison(_hunks(_ranges_from_git(before, after, seconds or settings.ODA_COMPARE_MS / 1000)))
        except TimeoutError:
            return Comparison([whole], timed_out=True)
        except (OSError, GitFailed):
            pass  # Without a working git, a comparison that has no deadline beats none.
    return Comparison(_hunks(_ranges_from_library(before, after)))


def groups(hunks: list[Hunk]) -> list[list[Hunk]]:
    """Hunks whose context lines touch."""
    grouped: list[list[Hunk]] = []
    for hunk in hunks:
        if grouped and hunk.old_start - grouped[-1][-1].old_end <= 2 * CONTEXT:
            grouped[-1].append(hunk)
        else:
            grouped.append([hunk])
    return grouped


def signed_runs(group: list[Hunk], old: list[bytes], new: list[bytes]) -> Iterator[tuple[str, list[bytes]]]:
    """Neighbouring lines that share a sign. A run may be empty."""
    position = max(group[0].old_start - CONTEXT, 0)
    for hunk in group:
        yield " ", old[position : hunk.old_start]
        yield "-", old[hunk.old_start : hunk.old_end]
        yield "+", new[hunk.new_start : hunk.new_end]
        position = hunk.old_end
    yield " ", old[position : position + CONTEXT]


def signed_lines(group: list[Hunk], old: list[bytes], new: list[bytes]) -> Iterator[tuple[str, bytes]]:
    return ((sign, line) for sign, lines in signed_runs(group, old, new) for line in lines)


def step_change(before: bytes | None, after: bytes) -> dict[str, Any]:
    """The record behind a step's card. `first_line` is where the first change sits in the new file, from 1."""
    comparison = compare(before or b"", after)
    lines: list[list[str]] = []
    room = STEP_CHARACTERS
    truncated = False
    for sign, line in _step_lines(comparison, split_lines(before or b""), split_lines(after)):
        if len(lines) == STEP_LINES or room <= 0:
            truncated = True
            break
        text = line_text(line)
        if len(text) > STEP_LINE_LENGTH:
            text = text[:STEP_LINE_LENGTH] + "…"
            truncated = True
        lines.append([sign, text])
        room -= len(text)
    return {
        "added": comparison.added,
        "removed": comparison.removed,
        "lines": lines,
        "first_line": comparison.hunks[0].new_start + 1 if comparison.hunks else 1,
        "truncated": truncated,
    }


def _step_lines(comparison: Comparison, old: list[bytes], new: list[bytes]) -> Iterator[tuple[str, bytes]]:
    for index, group in enumerate(groups(comparison.hunks)):
        if index:
            yield "⋯", b""
        yield from signed_lines(group, old, new)


def _count_lines(content: bytes) -> int:
    if _ends_mid_line(content):
        return content.count(b"\n") + 1
    return content.count(b"\n")


def _ends_mid_line(content: bytes) -> bool:
    return bool(content) and not content.endswith(b"\n")


def _without_whitespace(content: bytes) -> bytes:
    ending = b"\n" if _ends_mid_line(content) else b""
    return content.translate(None, b" \t\r\f\v") + ending


def _hunks(ranges: Iterable[tuple[int, ...]]) -> list[Hunk]:
    hunks = []
    for old_line, old_count, new_line, new_count in ranges:
        old = _start_of(old_line, old_count)
        new = _start_of(new_line, new_count)
        hunks.append(Hunk(old, old + old_count, new, new + new_count))
    return hunks


def _start_of(line: int, count: int) -> int:
    """A unified diff numbers lines from 1, but names an empty range by the line before it."""
    return line - 1 if count else line


def _ranges_from_library(before: bytes, after: bytes) -> list[tuple[int, ...]]:
    import pygit2  # Costs start-up time and memory that a server with no changes to compare can spare.

    flags = pygit2.enums.DiffOption.FORCE_TEXT | pygit2.enums.DiffOption.INDENT_HEURISTIC
    patch = pygit2.Patch.create_from(before, after, flag=flags, context_lines=0)
    return [(hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines) for hunk in patch.hunks]


def _ranges_from_git(before: bytes, after: bytes, seconds: float) -> list[tuple[int, ...]]:
    with private_git.empty() as private:
        private.write("a", before)
        private.write("b", after)
        git = replace(private.git, deadline=time.monotonic() + seconds)
        output = git.run("diff", "--no-index", "--text", "--unified=0", "a", "b", or_exit=1)
    headers = HUNK_HEADER.findall(output)
    if not headers:
        raise GitFailed("diff", output)
    return [tuple(int(number or 1) for number in header) for header in headers]
