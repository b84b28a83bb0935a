"""The person's own edit of a few lines. It is written as a restore is, and so has a report and an undo."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from review_app.access import Access
from review_app.compare import compare, split_lines
from review_app.diffs.following import Stretch, moved
from review_app.errors import FileRefusal, Refusal
from review_app.models import Restore, RestoredFile
from review_app.restoring import restore as machinery
from review_app.restoring.file_plan import current_in_memory
from review_app.state import State
from review_app.storage import store
from review_app.storage.files import display
from sessions_app.actions.files import restores
from sessions_app.models import Session, Version
from sessions_app.sandbox.secrets import ChatSecrets
from sessions_app.tools.files.line_endings import ending_at, joined_like
from sessions_app.tools.files.text_files import text_chunks

BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
MOST_LINES = 500
STALE = "the file has changed since these lines were opened, so nothing was written"
BUSY = "Oda is at work in this folder. Your text stays here: save it when the turn ends, or stop the turn."


@dataclass(frozen=True)
class Excerpt:
    """Some lines of a file as it is on disk, with all that stands around them."""

    name: str
    state: State
    stretch: Stretch
    above: str
    lines: str
    below: str

    @property
    def text(self) -> str:
        """Returns the lines as a text box holds them."""
        return self.lines.replace("\r\n", "\n").removesuffix("\n")

    def file_with(self, text: str) -> bytes:
        """Returns the file with this text in the lines' place. An empty text removes them."""
        if not text:
            return (self.above + self.below).encode()
        ending = ending_at(self.above + self.lines, len(self.above + self.lines) - 1)
        old = self.lines.removesuffix(ending)
        new = joined_like(old, text.split("\n"), ending)
        return (self.above + new + self.lines[len(old) :] + self.below).encode()


def excerpt(chat: Session, path: Path, stretch: Stretch, shown: bytes | None = None) -> Excerpt:
    """Reads lines from the disk. With `shown`, the stretch counts the lines of that earlier content."""
    access = restores.access_for_own_edits(chat)
    name = display(access.workspace, path)
    state, content = _read(access, path, name)
    if shown is not None:
        stretch = moved(stretch, compare(shown, content).hunks)
    lines = split_lines(content)
    start = stretch.start
    end = min(stretch.end, start + MOST_LINES, len(lines))
    if not 0 <= start < end:
        raise FileRefusal("edit", name, "it no longer has these lines")
    above, picked, below = (b"".join(part).decode() for part in (lines[:start], lines[start:end], lines[end:]))
    if start == 0 and picked.startswith(BOM):
        above, picked = BOM, picked.removeprefix(BOM)
    found = Excerpt(name, state, Stretch(start, end), above, picked, below)
    if "\r" in found.text or "\0" in found.text:
        raise FileRefusal("edit", name, "these lines hold a lone carriage return or a NUL, which a text box would lose")
    return found


def _read(access: Access, path: Path, name: str) -> tuple[State, bytes]:
    if not access.may_write(path):
        raise FileRefusal("edit", name, "it is protected, or lies outside the workspace")
    try:
        state, content = current_in_memory(access, path)
    except Refusal as reason:
        raise FileRefusal("edit", name, str(reason)) from None
    if not state.is_file:
        raise FileRefusal("edit", name, "it is gone, or is not a regular file")
    return state, b"".join(text_chunks(BytesIO(content), name, "edit"))


def save(version: Version, path: Path, stretch: Stretch, text: str, *, digest: str, is_private: bool) -> None:
    """Replaces lines of a file that still has this digest."""
    chat = version.session
    if chat.running_turn():
        raise Refusal(BUSY)
    seen = excerpt(chat, path, stretch)
    if seen.state.digest != digest:
        raise FileRefusal("edit", seen.name, STALE)
    if text == seen.text:
        return
    _refuse_new_masks(chat, path, text, seen.text)
    content = seen.file_with(text)
    start, end = seen.stretch
    file = RestoredFile(path=path, name=seen.name, seen=seen.state, target=State.of(content, seen.state.mode))
    file.detail = f"line {end}" if end == start + 1 else f"lines {start + 1}–{end}"
    file.is_safety_copy = is_private

    def prepare() -> Restore:
        with store.holding():
            store.keep(chat.owner_id, {file.target.digest: content})
            return machinery.save(Restore(owner_id=chat.owner_id, chat_key=chat.pk, kind=Restore.Kind.EDIT), [file])

    for name, reason in restores.in_version(version, "editing a file", prepare).report().skipped:
        raise FileRefusal("edit", name, reason)


def _refuse_new_masks(chat: Session, path: Path, text: str, old_text: str) -> None:
    """Refuses a mask that was copied from a step's card."""
    secrets = ChatSecrets(chat)
    secrets.refresh([path])
    for mask in secrets.masks.values_behind(text):
        if mask not in old_text:
            raise Refusal(f"{mask} only stands for a secret, so nothing was written. Put the real value in its place.")
