"""What a commit would take of each file that a chat changed. Nothing here writes to the repository."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from pathlib import Path

from review_app.access import Access
from review_app.diffs.file_history import By, Event, Histories
from review_app.git import authorship
from review_app.git.authorship import Revision
from review_app.line_merge import Content, Overlap
from review_app.repository import objects
from review_app.repository.branch_state import OnBranch
from review_app.repository.objects import GitFile
from review_app.repository.running import as_fields, fields
from review_app.state import ABSENT, REPOSITORY, State, digest, path_key
from review_app.storage import disk, store
from review_app.storage.files import cause, display

OVERLAP = "the chat's edits overlap with yours"
YOUR_NEW_FILE = "the chat edited a file of yours that was never committed"
NO_COPY = "Oda has no copy with which to tell the chat's edits from yours"
IGNORED = "git ignores it"
NESTED = "it belongs to a submodule or another repository; commit there"


class Take(StrEnum):
    ALL = "all"
    """The file as it is on disk, which holds only the chat's changes."""
    PART = "part"
    """The chat's changes, without the others in the file."""
    ALL_IF_ASKED = "all-if-asked"
    NOTHING = "nothing"


@dataclass(frozen=True)
class CommitItem:
    path: Path
    name: str
    in_git: bytes
    on_disk: State
    at_head: GitFile | None
    take: Take = Take.ALL
    reason: str = ""
    content: bytes = b""
    """For a part, the file to commit, before git's filters."""
    mode: int = 0
    by_slow_command: bool = False
    earlier_digests: frozenset[str] = frozenset()

    @property
    def is_new(self) -> bool:
        return self.at_head is None

    @property
    def file_key(self) -> str:
        return path_key(self.path)

    @property
    def is_ticked(self) -> bool:
        return self.take in (Take.ALL, Take.PART)

    @property
    def key(self) -> str:
        """It changes with the file, so that a tick holds only for what the person was shown."""
        return digest(f"{self.file_key} {self.take} {self.on_disk} {digest(self.content)}".encode())[:32]


class NoCopy(Exception):
    pass


def plan(owner_id: int, histories: Histories, checkout: OnBranch, access: Access) -> list[CommitItem]:
    touched = {
        path: events
        for path, events in sorted(histories.items())
        if _is_in_work_tree(path, checkout.root) and access.may_read(path) and _chat_touched(events)
    }
    if not touched:
        return []
    return list(Planner(owner_id, touched, checkout, access).items())


def state_of(path: Path, like: State) -> State:
    """Return the file's state, by its size and time alone if that is all that `like` knows."""
    state, _ = disk.read_file(path)
    if state.is_file and not like.was_read:
        return State.unread(path.lstat())
    return state


def _is_in_work_tree(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and ".git" not in path.relative_to(root).parts


def _chat_touched(events: list[Event]) -> bool:
    if any(event.after.is_repository for event in events):
        return True
    return any(event.by not in (By.SOMEONE_ELSE, By.NOBODY) for event in events)


class Planner:
    def __init__(self, owner_id: int, histories: Histories, checkout: OnBranch, access: Access) -> None:
        self._owner_id = owner_id
        self._histories = histories
        self._checkout = checkout
        self._git = checkout.git
        self._access = access
        names = [self._git_name(path) for path in histories if path.parent.resolve() == path.parent]
        # With "./" before it, a name that starts with a colon is no pattern.
        asked = as_fields(b"./" + name for name in names)
        began = int(min(events[0].at for events in histories.values()).timestamp())
        steps = [
            'git ls-tree -r -z "$1"',
            "git check-ignore --no-index -z --stdin || true",
            f'git log --max-age={began} --format=/%ct --name-only --no-renames --no-show-signature -z "$1" --',
        ]
        tree, ignored, log = self._git.script("ls-tree", steps, checkout.head, stdin=asked)
        self._committed_at = _commit_times(log)
        self._at_head = objects.parse_tree(tree)
        self._ignored = {name.removeprefix(b"./") for name in fields(ignored)}

    def items(self) -> Iterator[CommitItem]:
        for paths in store.batches_by_size(self._histories, lambda path: self._histories[path][0].before.size):
            at_head = {path: self._at_head.get(self._git_name(path)) for path in paths}
            blobs = {file.blob for file in at_head.values() if file and file.mode != REPOSITORY}
            contents = objects.read_blobs(self._git, blobs)
            for path, file in at_head.items():
                stored = contents.get(file.blob) if file else None
                if item := self._item(path, file, stored):
                    yield item

    def _item(self, path: Path, file: GitFile | None, stored: Content) -> CommitItem | None:
        """Return what to take of one file, or None where the chat has left nothing to commit."""
        events = self._histories[path]
        item = CommitItem(path, display(self._access.workspace, path), self._git_name(path), ABSENT, file)
        if self._is_nested(path):
            return replace(item, take=Take.NOTHING, reason=NESTED)
        try:
            now = state_of(path, like=events[-1].after)
        except OSError as error:
            return replace(item, take=Take.NOTHING, reason=cause(error))
        head = State.of(stored, file.mode) if file and stored is not None else ABSENT
        if now.same(head):
            return None
        if item.is_new and item.in_git in self._ignored:
            return replace(item, take=Take.NOTHING, reason=IGNORED)
        changes = authorship.changes_in(events, now)
        if not any(change.by_chat for change in changes):
            return None
        item = replace(
            item,
            on_disk=now,
            by_slow_command=any(event.by == By.SLOW_COMMAND for event in events),
            earlier_digests=frozenset(state.digest for event in events for state in (event.before, event.after)),
        )
        if changes[0].before.same(head) and all(change.by_chat for change in changes):
            return item
        try:
            return self._chats_part(item, changes, head, self._as_checked_out(item, file, stored))
        except Overlap:
            was_yours = item.is_new and changes[0].before.exists
            return replace(item, take=Take.ALL_IF_ASKED, reason=YOUR_NEW_FILE if was_yours else OVERLAP)
        except NoCopy:
            return replace(item, take=Take.ALL_IF_ASKED, reason=NO_COPY)

    def _chats_part(
        self, item: CommitItem, changes: list[Revision], head: State, head_content: Content
    ) -> CommitItem | None:
        read = cache(lambda state: self._read(item.path, state))
        content = authorship.with_chats_changes(head_content, changes, read, self._committed_at.get(item.in_git))
        mode = head.git_mode
        if item.is_new or any(_chat_set_mode(change) for change in changes):
            mode = item.on_disk.git_mode or mode
        if content == head_content and (content is None or mode == head.git_mode):
            return None
        if content == read(item.on_disk) and (content is None or mode == item.on_disk.git_mode):
            return item
        if content is None:
            raise Overlap
        return replace(item, take=Take.PART, content=content, mode=mode)

    def _read(self, path: Path, state: State) -> Content:
        if not state.exists:
            return None
        content = store.fetch(self._owner_id, state)
        if content is None and os.path.lexists(path):
            now, content = disk.read(path)
            if not now.same_bytes(state):
                raise NoCopy
        if content is None:
            raise NoCopy
        return content

    def _as_checked_out(self, item: CommitItem, file: GitFile | None, stored: Content) -> Content:
        """The file at HEAD as it would be on disk: through git's filters, and with the disk's line endings."""
        found = self._histories[item.path][0].before
        if file is None or stored is None or found.is_link or digest(stored) == found.digest:
            return stored
        as_path = f"--path={os.fsdecode(item.in_git)}"
        content = self._git.run("cat-file", "--filters", as_path, file.blob)
        converted = content.replace(b"\r\n", b"\n")
        if b"\r\n" in (self._read(item.path, found) or b""):
            converted = converted.replace(b"\n", b"\r\n")
        if converted != content and self._git.line("hash-object", as_path, "--stdin", stdin=converted) == file.blob:
            return converted
        return content

    def _is_nested(self, path: Path) -> bool:
        if any(event.before.is_repository or event.after.is_repository for event in self._histories[path]):
            return True
        folders = path.relative_to(self._checkout.root).parents[:-1]
        return any(os.path.lexists(self._checkout.root / folder / ".git") for folder in folders)

    def _git_name(self, path: Path) -> bytes:
        return os.fsencode(path.relative_to(self._checkout.root))


def _commit_times(log: bytes) -> dict[bytes, datetime]:
    """Return when each file in the log was last committed. Git's whole seconds are rounded up."""
    times: dict[bytes, datetime] = {}
    for field in fields(log):
        if field.startswith(b"/"):
            at = datetime.fromtimestamp(int(field[1:]) + 1, UTC)
        else:
            times.setdefault(field.removeprefix(b"\n"), at)
    return times


def _chat_set_mode(change: Revision) -> bool:
    both_exist = change.before.exists and change.after.exists
    return change.by_chat and both_exist and change.before.git_mode != change.after.git_mode
