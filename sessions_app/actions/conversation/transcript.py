"""A chat's current version as Markdown, for people to read. Nothing in the chat can pass for a turn of its own."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.template.defaultfilters import pluralize

from review_app import visible
from review_app.fields import storable
from review_app.models import ChangeSet
from sessions_app.models import Entry, Session, Turn
from sessions_app.models.payloads import MessageKind
from sessions_app.sandbox.secrets import mask_for_others

Type = Entry.Type

# A turn's heading or a speaker's name, whatever marks stand around it.
OWN_WORDS = re.compile(r"[\W_]*(Turn\s+\d+\b.*|(You|Oda|Reminder)[\W_]*)")
# Left open, either would swallow all the turns after it.
FENCE = re.compile(r"\s*(```|~~~)")
RAW_HTML = re.compile(r"<(!--|script|style|pre|textarea)", re.IGNORECASE)
PLAIN_NAME = re.compile(r"(?!.*\b_)[\w.][\w./ -]*")


def as_markdown(chat: Session) -> str:
    version = chat.current_version()
    entries_by_turn: dict[int | None, list[Entry]] = defaultdict(list)
    for entry in version.path_entries().select_related("restore"):
        entries_by_turn[entry.turn_id].append(entry)

    paragraphs_by_seq = {entry.seq: list(_entry_paragraphs(entry)) for entry in entries_by_turn[None]}
    for turn in version.path_turns().select_related("change_set"):
        paragraphs_by_seq.setdefault(turn.seq, []).extend(_turn_paragraphs(turn, entries_by_turn[turn.pk]))

    paragraphs = [f"# {visible.line(str(chat))}"]
    for seq in sorted(paragraphs_by_seq):
        paragraphs += paragraphs_by_seq[seq]
    return mask_for_others(chat)(storable("\n\n".join(paragraphs) + "\n"))


def _turn_paragraphs(turn: Turn, entries: Sequence[Entry]) -> Iterator[str]:
    if turn.kind != Turn.Kind.COMPACTION:
        yield f"## Turn {turn.number}"
    for entry in entries:
        yield from _entry_paragraphs(entry)
    if turn.state != Turn.State.COMPLETED:
        yield _contained(f"*{turn.get_state_display()}.* {turn.error}".strip())
    if turn.change_set:
        yield from _change_paragraphs(turn.change_set)


def _change_paragraphs(changes: ChangeSet) -> Iterator[str]:
    if files := changes.card_files():
        count = changes.total_files
        yield f"**Edited {count} file{pluralize(count)}** (+{changes.added} -{changes.removed})"
        yield "\n".join(f"- {_name(file.name)} ({file.status})" for file in files)
    if changes.problem:
        yield _contained(changes.problem)


def _entry_paragraphs(entry: Entry) -> Iterator[str]:
    if entry.type == Type.MESSAGE:
        yield from _message_paragraphs(entry)
    elif entry.type == Type.CALL:
        yield f"Step:\n\n{_fenced(entry.full_text)}"
    elif entry.type == Type.RESULT:
        yield f"Result:\n\n{_fenced(entry.full_text)}"
    elif entry.type == Type.ANSWER and entry.shown:
        yield "**Oda**"
        yield _contained(entry.text)
    elif entry.shown:
        yield _quoted(entry.text + entry.outcome(names=sys.maxsize, names_copies=False))


def _message_paragraphs(message: Entry) -> Iterator[str]:
    yield "**Reminder**" if message.as_message.kind == MessageKind.REMINDER else "**You**"
    if message.text:
        yield _contained(message.text)
    for file in message.attachments:
        yield f"Attached: {_name(file['name'])}"


def _contained(markdown: str) -> str:
    """As it was written, unless it could forge or hide a turn. Nothing inside a quotation reaches past its end."""
    lines = markdown.splitlines()
    has_open_fence = sum(1 for line in lines if FENCE.match(line)) % 2 == 1
    if has_open_fence or RAW_HTML.search(markdown) or any(OWN_WORDS.fullmatch(line) for line in lines):
        return _quoted(markdown)
    return markdown


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _fenced(text: str) -> str:
    fence = _backticks_around(text, at_least=3)
    return f"{fence}\n{text}\n{fence}"


def _name(name: str) -> str:
    name = visible.line(name)
    if PLAIN_NAME.fullmatch(name):
        return name
    backticks = _backticks_around(name, at_least=1)
    if "`" in name:
        name = f" {name} "
    return f"{backticks}{name}{backticks}"


def _backticks_around(text: str, at_least: int) -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest_run + 1, at_least)
