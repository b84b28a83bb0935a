"""Literal replacement, except that `\\n` matches either line ending and new lines take their neighbours' ending."""

import re

from rapidfuzz.distance import Levenshtein

from review_app.errors import Refusal

BARE_NEWLINE = re.compile(r"(?<!\r)\n")
ENDING = re.compile(r"\r?\n")
EITHER_ENDING = r"(?:\r\n|(?<!\r)\n)"


def replace(text: str, old: str, new: str, *, everywhere: bool, name: str) -> tuple[str, int]:
    """The new text, and how many places changed."""
    has_crlf = "\r\n" in text
    pattern = re.compile(EITHER_ENDING.join(map(re.escape, BARE_NEWLINE.split(old))) if has_crlf else re.escape(old))
    first = pattern.search(text)
    if first is None:
        raise Refusal(f'old_string was not found in "{name}"{_hint(text, old)}')
    # A second match that overlaps the first makes the place just as doubtful.
    if not everywhere and pattern.search(text, first.start() + 1):
        count = max(sum(1 for _ in pattern.finditer(text)), 2)
        raise Refusal(
            f'old_string matched {count} times in "{name}"; '
            "provide a more specific old_string or set replace_all to true"
        )
    lines = BARE_NEWLINE.split(new)
    return pattern.subn(lambda match: _with_endings(lines, match) if has_crlf and len(lines) > 1 else new, text)


def _with_endings(lines: list[str], match: re.Match[str]) -> str:
    old_lines, endings = ENDING.split(match[0]), [*ENDING.findall(match[0]), _ending_after(match)]
    if len(set(endings)) == 1:
        return endings[0].join(lines)
    chosen: list[str] = []
    for run in Levenshtein.opcodes(old_lines, lines):
        # A kept or changed line has the ending of the one in its place; an added line, of the one above.
        last = max(run.src_end - 1, 0)
        chosen += (endings[min(run.src_start + step, last)] for step in range(run.dest_end - run.dest_start))
    return "".join(line + ending for line, ending in zip(lines[:-1], chosen, strict=False)) + lines[-1]


def _ending_after(match: re.Match[str]) -> str:
    text = match.string
    newline = text.find("\n", match.end())
    if newline < 0:
        newline = text.rfind("\n")
    return "\r\n" if text[newline - 1 : newline] == "\r" else "\n"


def _hint(text: str, old: str) -> str:
    words = old.split()
    near = words and re.search(r"\s+".join(map(re.escape, words)), text)
    if not near:
        return ""
    number = text.count("\n", 0, near.start()) + 1
    found = text[text.rfind("\n", 0, near.start()) + 1 : near.end()]
    if "\t" in found and "\t" not in old:
        cause = "the file has a tab where old_string has spaces"
    elif "\t" in old and "\t" not in found:
        cause = "the file has spaces where old_string has a tab"
    else:
        cause = "its whitespace differs"
    return f"\nThe text at line {number} is close, but {cause}. Copy it exactly."
