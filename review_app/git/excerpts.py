"""A planned commit as text, for the person to check and for the model to describe."""

from collections.abc import Iterator, Sequence
from itertools import islice

from review_app.compare import compare, groups, is_binary, line_text, signed_lines, split_lines
from review_app.git.commit_plan import CommitItem, stored_at_head
from review_app.repository.branch_state import OnBranch
from review_app.repository.running import fields
from review_app.storage import disk

LINE_CHARACTERS = 300
DESCRIBED_FILES = 30
NAMED_FILES = 100
DESCRIPTION_CHARACTERS = 12_000
EXAMPLES = 10
EXAMPLE_CHARACTERS = 400


def lines_of(checkout: OnBranch, items: Sequence[CommitItem], most: int) -> list[list[str]]:
    """For each file, its first changed lines among their neighbours, each after its sign."""
    excerpts = []
    for item, before in zip(items, stored_at_head(checkout, items), strict=True):
        lines = list(islice(_lines(before.content, _content(item)), most + 1))
        if len(lines) > most:
            lines[-1] = "(and more)"
        excerpts.append(lines)
    return excerpts


def description(checkout: OnBranch, items: Sequence[CommitItem]) -> str:
    described = items[:DESCRIBED_FILES]
    share = DESCRIPTION_CHARACTERS // len(described)
    parts = []
    for item, lines in zip(described, lines_of(checkout, described, most=200), strict=True):
        parts.append("\n".join([_heading(item), *lines])[:share])
    parts += [_heading(item) for item in items[DESCRIBED_FILES:NAMED_FILES]]
    if len(items) > NAMED_FILES:
        parts.append(f"and {len(items) - NAMED_FILES} more files")
    return "\n\n".join(parts)


def recent_messages(checkout: OnBranch) -> list[str]:
    if not checkout.head:
        return []
    listing = (f"--max-count={EXAMPLES}", "--no-merges", "--no-show-signature", "--format=%B", "-z")
    messages = fields(checkout.git.run("log", *listing, checkout.head, "--"))
    return [message.decode(errors="replace").strip()[:EXAMPLE_CHARACTERS] for message in messages]


def _heading(item: CommitItem) -> str:
    if item.is_removed:
        return f"deleted: {item.name}"
    return f"created: {item.name}" if item.is_new else f"modified: {item.name}"


def _content(item: CommitItem) -> bytes | None:
    if item.part:
        return item.part.content
    if item.is_removed:
        return b""
    return disk.read(item.path)[1]


def _lines(before: bytes, after: bytes | None) -> Iterator[str]:
    if after is None or is_binary(before) or is_binary(after):
        yield "(a binary or very large file)"
        return
    # Git may store other line endings than the disk has.
    before = before.replace(b"\r\n", b"\n")
    after = after.replace(b"\r\n", b"\n")
    for group in groups(compare(before, after).hunks):
        yield f"@@ line {group[0].new_start + 1}"
        for sign, line in signed_lines(group, split_lines(before), split_lines(after)):
            yield sign + line_text(line)[:LINE_CHARACTERS]
