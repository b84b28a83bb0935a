"""Tells whether the sandbox denied a command something.

No sandbox reports its denials, so this looks for the system's error beside a path, and asks the access rule about it.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from review_app.access import Access, is_within
from review_app.repository.layout import roots_above
from sessions_app.sandbox import Backend
from sessions_app.tools import ansi
from sessions_app.tools.shell.command_line import simple_commands

READ_ONLY = "read-only file system"
BUSY = "resource busy"
NO_PERMISSION = "permission denied"
NOT_PERMITTED = "operation not permitted"
READ_ONLY_DATABASE = "attempt to write a readonly database"
ERRORS = (READ_ONLY, BUSY, NO_PERMISSION, NOT_PERMITTED)
ERRORS_FOR_WRITING = {
    Backend.BUBBLEWRAP: (READ_ONLY, BUSY),
    Backend.LANDLOCK: (NO_PERMISSION,),
    Backend.SEATBELT: (NOT_PERMITTED,),
}

ERROR = rf"(?:device or )?(?P<error>{'|'.join(ERRORS)})"
QUOTED = r"""['"`\u2018\u201c](?P<path>[^'"`\u2019\u201d\n]+)['"`\u2019\u201d]"""
SHAPES = [
    re.compile(shape, re.IGNORECASE | re.MULTILINE)
    for shape in (
        # touch: cannot touch 'x': Permission denied. Cargo and uv put "Caused by:" and a line break in between.
        rf"{QUOTED}(?: for writing)?(?::|\s+Caused by:)\s+{ERROR}(?! \((?!os error))",
        # bash: line 1: two words: Permission denied
        rf": (?P<path>[^:'\"`\n]+): {ERROR}$",
        # could not write config file .git/config: Device or resource busy. Java: /x (Permission denied)
        rf"(?<!\S)(?P<path>[^\s:'\"`]*/[^\s:'\"`]*)(?:: | \(|\s+Caused by:\s+){ERROR}(?! \((?!os error))",
        # Python: Permission denied: 'x'. Node: permission denied, open 'x'. Rust: … (os error 13) at path "x"
        rf"{ERROR}(?::|, \w+| or locked, \w+| \(os error \d+\) at path) {QUOTED}",
        # The first of two paths. mv: cannot move 'x' to 'y': Device or resource busy
        rf"cannot move {QUOTED} to [^\n]*: {ERROR}",
        # The second of two paths, as in a rename.
        rf"{ERROR}.* -> {QUOTED}",
        # Ruby: Permission denied @ rb_sysopen - x
        rf"{ERROR} @ \w+ - (?P<path>\S+)",
    )
]
# Some programs leave out the path. Hardly anything but a sandbox gives a command this error.
READ_ONLY_BY_NUMBER = re.compile(r"\[Errno 30\] Read-only file system$|Read-only file system \(os error 30\)$", re.M)
CHANGE_OF_FOLDER = re.compile(r"""(?:\bcd|\bpushd| -C) +(?:'([^']+)'|"([^"]+)"|([^\s;&|)]+))""")
GIT = re.compile(r"\bgit\b")
ONLY_SHOW_TEXT = ("cat", "echo", "git diff", "git grep", "git log", "git show", "grep", "head", "rg", "sed -n", "tail")
CANNOT_EXECUTE = 126

CHARACTERS_BEFORE = 600
CHARACTERS_AFTER = 400
MOST_EXCERPTS = 60


@dataclass(frozen=True)
class Denial:
    path: Path | None
    """None when the program did not name it."""


class DenialWatch:
    """Sees all of a command's output, also the middle of one that is too long to keep."""

    def __init__(self, access: Access, backend: Backend | None, command: str, cwd: Path) -> None:
        self._access = access
        self._backend = backend
        self._command = command
        self._cwd = cwd
        self._recent = ""
        self._excerpts: list[str] = []

    def add(self, text: str) -> None:
        if self._backend is None:
            return
        # An error may be split between two pieces of output, so the end of the last piece is searched again.
        text = self._recent + text
        searched_before = max(0, len(self._recent) - CHARACTERS_AFTER)
        for position in _positions_of_errors(text, start=searched_before):
            self._keep(_excerpt(text, position))
        self._recent = text[-(CHARACTERS_BEFORE + CHARACTERS_AFTER) :]

    def denial(self, exit_code: int | None) -> Denial | None:
        """Looks at the disk."""
        if not self._excerpts:
            return None
        only_reads = _only_shows_text(self._command)
        text = ansi.plain("\n".join(self._excerpts))
        reports = _errors_with_names(text)
        for error, name in reports:
            for path in self._places_named(name):
                if self._access.hides(path):
                    return Denial(path)
                if not only_reads and self._could_not_write(error, path, exit_code):
                    return Denial(path)
        if only_reads or reports or self._backend != Backend.BUBBLEWRAP:
            return None
        is_about_database = bool(self._access.uncopied) and READ_ONLY_DATABASE in text
        return Denial(None) if is_about_database or READ_ONLY_BY_NUMBER.search(text) else None

    def _keep(self, excerpt: str) -> None:
        self._excerpts.append(excerpt)
        if len(self._excerpts) > MOST_EXCERPTS:
            # The first and the last errors are the likeliest to matter.
            del self._excerpts[MOST_EXCERPTS // 2]

    def _places_named(self, name: str) -> Iterator[Path]:
        """A relative name starts where the command did, or where it went, or, from git, at the repository's root."""
        starts = [self._cwd]
        for found in CHANGE_OF_FOLDER.finditer(self._command):
            written = found[found.lastindex or 0].replace("$HOME", "~")
            starts.append(starts[-1] / os.path.expanduser(written))
        starts.reverse()
        if name.startswith(".git/") or GIT.search(self._command):
            starts += islice(roots_above(starts[0]), 1)
        if "\0" not in name:
            yield from (Path(os.path.realpath(start / name)) for start in starts)

    def _could_not_write(self, error: str, path: Path, exit_code: int | None) -> bool:
        assert self._backend is not None
        if error not in ERRORS_FOR_WRITING[self._backend]:
            return False
        if is_within(path, [uncopied.path for uncopied in self._access.uncopied]):
            return self._backend != Backend.LANDLOCK
        if error == BUSY:
            # Bubblewrap holds a guarded path, and the folders above it, in place with mounts.
            return any(guarded.is_relative_to(path) for guarded in (*self._access.protected, *self._access.hidden))
        if self._access.may_write(path):
            return False
        if error == NO_PERMISSION:
            return not self._has_another_cause(path, exit_code)
        return True

    def _has_another_cause(self, path: Path, exit_code: int | None) -> bool:
        """Landlock's error is also the usual one for a file that is not the user's, or is not executable."""
        if not os.path.lexists(path):
            return _lies_in_closed_folder(path)
        return exit_code == CANNOT_EXECUTE or not os.access(path, os.R_OK | os.W_OK)


def _positions_of_errors(text: str, start: int) -> Iterator[int]:
    for error in (*ERRORS, READ_ONLY_DATABASE):
        # The first letter's case varies, and a plain search is many times faster than a pattern.
        position = text.find(error[1:], start)
        while position != -1:
            yield position
            position = text.find(error[1:], position + 1)


def _errors_with_names(text: str) -> list[tuple[str, str]]:
    matches = [found for shape in SHAPES for found in shape.finditer(text)]
    pairs = [(found["error"].lower(), found["path"]) for found in matches]
    return list(dict.fromkeys(pairs))


def _excerpt(text: str, position: int) -> str:
    """It starts with a whole line where it can, since half a path would name another place."""
    start = max(0, position - CHARACTERS_BEFORE)
    if start:
        start = max(start, text.find("\n", start, position))
    return text[start : position + CHARACTERS_AFTER]


def _lies_in_closed_folder(path: Path) -> bool:
    nearest = next(folder for folder in path.parents if os.path.lexists(folder))
    return not os.access(nearest, os.X_OK)


def _only_shows_text(command: str) -> bool:
    """Then an error about writing is a line of some log or source file that it shows."""
    parts = [" ".join(words) + " " for words in simple_commands(command)]
    viewers = tuple(f"{viewer} " for viewer in ONLY_SHOW_TEXT)
    return bool(parts) and all(part.startswith(viewers) for part in parts)
