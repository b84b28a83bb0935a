"""Recorded changes as a patch for `git apply` at the repository's root, or in the workspace where there is none."""

import base64
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from review_app.compare import CONTEXT, Hunk, compare, groups, is_binary, signed_runs, split_lines
from review_app.diffs import ranges, reverted
from review_app.diffs.ranges import FileDiff
from review_app.diffs.reverted import Marks
from review_app.errors import Refusal
from review_app.models import ChangeSet, Kind
from review_app.repository import layout

LEFT_OUT = {Kind.TOO_LARGE.value: "too large", Kind.REPOSITORY.value: "a nested repository"}
BINARY_LINE = 52


@dataclass
class Patch:
    data: bytes = b""
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """Names, each with its reason."""
    changed_between: list[str] = field(default_factory=list)
    """The files whose part also holds edits from between the turns."""


def build(
    change_sets: Sequence[ChangeSet], reverted_in: Callable[[FileDiff], Marks | None] = lambda diff: None
) -> Patch:
    """What `reverted_in` marks in a file is left out."""
    diffs = ranges.combined(change_sets)
    if any(diff.retired for diff in diffs):
        raise Refusal(ranges.RETIRED)
    if not diffs:
        return Patch()
    root = next((turn.root for turn in reversed(change_sets) if turn.root), change_sets[-1].workspace)
    return of_files(root, ranges.with_contents(diffs), reverted_in)


def of_files(
    root: Path, diffs: Iterable[FileDiff], reverted_in: Callable[[FileDiff], Marks | None] = lambda diff: None
) -> Patch:
    patch = Patch()
    algorithm = layout.object_format(root)
    parts: list[bytes] = []
    for diff in diffs:
        if diff.changed_between:
            patch.changed_between.append(diff.name)
        marks = reverted_in(diff) or Marks()
        name = _name_in(root, diff.path)
        if reason := _why_left_out(name, diff, marks):
            patch.left_out.append((diff.name, reason))
            continue
        if marks.hunks or marks.in_part:
            patch.left_out.append((diff.name, "only the changes in it that were reverted"))
        parts += _file(_name_in(root, diff.renamed_from or diff.path), name, diff, marks, algorithm)
    patch.data = b"".join(parts)
    return patch


def _name_in(root: Path, path: Path) -> bytes:
    """It stays absolute if it lies elsewhere."""
    return os.fsencode(path).removeprefix(os.fsencode(root).rstrip(b"/") + b"/")


def _why_left_out(name: bytes, diff: FileDiff, marks: Marks) -> str:
    if os.path.isabs(name):
        return "outside the repository"
    if b".git" in name.split(b"/"):
        return "inside git’s own folder"
    if diff.sides is None:
        return LEFT_OUT.get(diff.kind, "not recorded")
    return "reverted" if marks.whole_file else ""


def _file(old_name: bytes, name: bytes, diff: FileDiff, marks: Marks, algorithm: str) -> Iterator[bytes]:
    assert diff.sides
    old, new = diff.sides
    hunks = reverted.hunks_of(diff)
    if marks.hunks or marks.content is not None:
        new = reverted.rebuilt(diff, marks.hunks)[0] if marks.content is None else marks.content
        hunks = compare(old, new).hunks
    old_mode = diff.before.git_mode
    new_mode = diff.after.git_mode
    if old_name != name or (old_mode and new_mode and stat.S_IFMT(old_mode) != stat.S_IFMT(new_mode)):
        # Git too writes a file that became a link, or the reverse, as a deletion and a creation.
        yield from _entry(old_name, (old_mode, 0), old, b"", compare(old, b"").hunks, algorithm)
        yield from _entry(name, (0, new_mode), b"", new, compare(b"", new).hunks, algorithm)
    else:
        yield from _entry(name, (old_mode, new_mode), old, new, hunks, algorithm)


def _entry(
    name: bytes, modes: tuple[int, int], old: bytes, new: bytes, hunks: list[Hunk], algorithm: str
) -> Iterator[bytes]:
    old_mode, new_mode = modes
    old_name = _quoted(b"a/" + name)
    new_name = _quoted(b"b/" + name)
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
    same_mode = b" %o" % new_mode if old_mode == new_mode else b""
    yield b"index %s..%s%s\n" % (*ids, same_mode)
    if is_binary(old) or is_binary(new):
        yield b"GIT binary patch\n" + _literal(new) + _literal(old)
    elif hunks:
        yield b"--- %s\n" % (old_name if old_mode else b"/dev/null")
        yield b"+++ %s\n" % (new_name if new_mode else b"/dev/null")
        yield from _text(hunks, split_lines(old), split_lines(new))


def _text(hunks: list[Hunk], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for group in groups(hunks):
        runs = list(signed_runs(group, old, new))
        lead = min(CONTEXT, group[0].old_start)
        old_count = sum(len(lines) for sign, lines in runs if sign != "+")
        new_count = sum(len(lines) for sign, lines in runs if sign != "-")
        # A unified diff numbers lines from 1, but names an empty range by the line before it.
        old_line = group[0].old_start - lead + min(old_count, 1)
        new_line = group[0].new_start - lead + min(new_count, 1)
        yield b"@@ -%d,%d +%d,%d @@\n" % (old_line, old_count, new_line, new_count)
        for sign, lines in runs:
            yield sign.encode().join([b"", *lines])
            if lines and not lines[-1].endswith(b"\n"):
                yield b"\n\\ No newline at end of file\n"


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
