"""Finds `@path` in a text: a mention in a message, or an import in an instruction file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import resolve

CODE = re.compile(r"^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
REFERENCE = re.compile(r'(?<![^\s(])@(?:"([^"\n]{1,1024})"|((?:\\ |\S){1,1024}))')
# What follows a name in a sentence, as in `see @a.py:12).` or `@a.py's`.
AFTER_A_NAME = re.compile(r"(?:['’]s|[:#]L?\d+(?:-L?\d+)?)?[.,;:!?)\]}'\"。，]*$")
MOST_REFERENCES = 500


def referenced_paths(access: Access, text: str, folder: Path) -> list[Path]:
    """Those that exist and may be read, each once. A relative path starts at `folder`. Code is left alone."""
    references = REFERENCE.findall(CODE.sub(" ", text))
    paths = []
    for quoted, bare in references[:MOST_REFERENCES]:
        spellings = [quoted] if quoted else _spellings_of(bare)
        if path := next(_existing(access, folder, spellings), None):
            paths.append(path)
    return list(dict.fromkeys(paths))


def _spellings_of(bare: str) -> list[str]:
    name = bare.replace("\\ ", " ")
    without_punctuation = AFTER_A_NAME.sub("", name)
    if not without_punctuation:
        return []
    return [name, without_punctuation]


def _existing(access: Access, folder: Path, names: list[str]) -> Iterator[Path]:
    for name in names:
        try:
            path = resolve(access, os.path.join(folder, os.path.expanduser(name)))
        except (Refusal, ValueError):
            continue
        if access.may_read(path) and os.path.exists(path):
            yield path
