"""Recorded changes as a patch for `git apply` at the repository's root, or in the workspace where there is none."""

import base64
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from review_app import ranges
from review_app.compare import CONTEXT, Hunk, compare, groups, is_binary, signed_lines, split_lines
from review_app.errors import Refusal
from review_app.models import ChangeSet, Kind
from review_app.ranges import FileDiff
from review_app.snapshots import repository

LEFT_OUT = {Kind.TOO_LARGE.value: "too large", Kind.REPOSITORY.value: "a nested repository"}
BINARY_LINE = 52


@dataclass(frozen=True)
class Patch:
    data: bytes
    left_out: list[tuple[str, str]]
    """Names, each with its reason."""
    changed_between: list[str]
    """The files whose part also holds edits from between the turns."""


def build(change_sets: Sequence[ChangeSet]) -> Patch:
    diffs = ranges.combined(change_sets)
    if any(diff.retired for diff in diffs):
        raise Refusal(ranges.RETIRED)
    if not diffs:
        return Patch(b"", [], [])
    root = next((turn.root for turn in reversed(change_sets) if turn.root), change_sets[-1].workspace)
    algorithm = "sha256" if repository.uses_sha256(repository.common_folder(repository.git_folder(root))) else "sha1"
    parts: list[bytes] = []
    left_out, changed_between = [], [diff.name for diff in diffs if diff.changed_between]
    while diffs:
        diff = diffs.pop(0)  # Lets go of each file's contents once it is written.
        if not diff.path.is_relative_to(root):
            left_out.append((diff.name, "outside the repository"))
        elif ".git" in diff.path.relative_to(root).parts:
            left_out.append((diff.name, "inside git’s own folder"))
        elif diff.sides is None:
            left_out.append((diff.name, LEFT_OUT.get(diff.kind, "not recorded")))
        else:
            parts += _file(os.fsencode(diff.path.relative_to(root)), diff, *diff.sides, algorithm)
    return Patch(b"".join(parts), left_out, changed_between)


def _file(name: bytes, diff: FileDiff, old: bytes, new: bytes, algorithm: str) -> Iterator[bytes]:
    old_mode, new_mode = diff.before.git_mode, diff.after.git_mode
    if old_mode and new_mode and stat.S_IFMT(old_mode) != stat.S_IFMT(new_mode):
        # Git writes a file that became a link, or the reverse, as a deletion and a creation.
        yield from _entry(name, (old_mode, 0), old, b"", compare(old, b"").hunks, algorithm)
        yield from _entry(name, (0, new_mode), b"", new, compare(b"", new).hunks, algorithm)
    else:
        comparison = diff.comparison()
        yield from _entry(name, (old_mode, new_mode), old, new, comparison.hunks if comparison else [], algorithm)


def _entry(
    name: bytes, modes: tuple[int, int], old: bytes, new: bytes, hunks: list[Hunk], algorithm: str
) -> Iterator[bytes]:
    old_mode, new_mode = modes
    old_name, new_name = _quoted(b"a/" + name), _quoted(b"b/" + name)
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if not old_mode:
        yield b"new file mode %o\n" % new_mode
    elif not new_mode:
        yield b"deleted file mode %o\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %o\nnew mode %o\n" % modes
    if old == new and old_mode and new_mode:
        return
    ids = _object_id(old, old_mode, algorithm), _object_id(new, new_mode, algorithm)
    yield b"index %s..%s" % ids + (b" %o\n" % new_mode if old_mode == new_mode else b"\n")
    if is_binary(old) or is_binary(new):
        yield b"GIT binary patch\n" + _literal(new) + _literal(old)
    elif hunks:
        yield b"--- %s\n+++ %s\n" % (old_name if old_mode else b"/dev/null", new_name if new_mode else b"/dev/null")
        yield from _text(hunks, split_lines(old), split_lines(new))


def _text(hunks: list[Hunk], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for group in groups(hunks):
        lines = list(signed_lines(group, old, new))
        lead = min(CONTEXT, group[0].old_start)
        old_count, new_count = (sum(sign != other for sign, _ in lines) for other in "+-")
        old_line, new_line = group[0].old_start - lead + bool(old_count), group[0].new_start - lead + bool(new_count)
        yield b"@@ -%d,%d +%d,%d @@\n" % (old_line, old_count, new_line, new_count)
        for sign, line in lines:
            yield sign.encode() + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _literal(content: bytes) -> bytes:
    packed = zlib.compress(content)
    lines = [b"literal %d" % len(content)]
    for start in range(0, len(packed), BINARY_LINE):
        piece = packed[start : start + BINARY_LINE]
        length = ord("A") + len(piece) - 1 if len(piece) <= 26 else ord("a") + len(piece) - 27
        lines.append(bytes([length]) + base64.b85encode(piece, pad=True))
    return b"\n".join(lines) + b"\n\n"


def _object_id(content: bytes, mode: int, algorithm: str) -> bytes:
    name = hashlib.new(algorithm, b"blob %d\0" % len(content) + content).hexdigest().encode()
    return name if mode else b"0" * len(name)


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], name)
    return name if escaped == name and b" " not in name else b'"%s"' % escaped
