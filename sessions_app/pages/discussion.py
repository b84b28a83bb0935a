"""A shared chat's threads, ready to draw: who said what, whether the agent has it, and what became of the lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet
from django.urls import reverse

from review_app.compare import split_lines
from review_app.diffs import following
from review_app.diffs.following import Found, Stretch
from review_app.diffs.ranges import FileDiff
from review_app.models import ChangedFile, Comment
from review_app.state import State
from review_app.storage import store
from sessions_app.actions.conversation import comments
from sessions_app.actions.sharing import threads
from sessions_app.models import Entry, Turn, Version
from sessions_app.models.payloads import MessageData, SentComment
from sessions_app.models.sharing import Remark, Thread


@dataclass(frozen=True)
class LaterChange:
    turn_number: int
    url: str
    reading: str | None
    """What the turn left in the lines' place. None if it removed them."""


class Discussion:
    """The threads of a chat, as they stand in one version."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.chat = version.session

    def threads(self, path: str | None = None) -> list["ThreadView"]:
        found: QuerySet[Thread] = self.chat.threads.select_related("version").prefetch_related("remarks__author")
        if path is not None:
            found = found.filter(path=path)
        return [ThreadView(self, thread) for thread in found]

    @cached_property
    def waiting(self) -> list[SentComment]:
        """The comments in the owner's message box."""
        return [comments.as_sent(comment) for comment in comments.unsent(self.chat)]

    @cached_property
    def sent(self) -> list[SentComment]:
        messages = self.chat.entries.filter(type=Entry.Type.MESSAGE).values_list("data", flat=True)
        sent = [comment for data in messages for comment in MessageData.read(data).comments]
        for queued in self.chat.queue.filter(waiting=True).values_list("comments", flat=True):
            sent += queued
        return sent

    @cached_property
    def turns_by_change_set(self) -> dict[int | None, Turn]:
        ended = self.version.path_turns().exclude(state=Turn.State.RUNNING).filter(change_set__total_files__gt=0)
        return {turn.change_set_id: turn for turn in ended.only("session", "seq", "number", "change_set")}

    def changes_to(self, path: str, after_seq: int) -> list[tuple[Turn, ChangedFile]]:
        """Lists the later turns that changed a file, newest first."""
        later = [pk for pk, turn in self.turns_by_change_set.items() if turn.seq > after_seq]
        rows = ChangedFile.objects.filter(change_set__in=later, name=path).defer("hunks")
        changes = [(self.turns_by_change_set[row.change_set_id], row) for row in rows]
        return sorted(changes, key=lambda change: -change[0].seq)


@dataclass
class ThreadView:
    discussion: Discussion
    thread: Thread

    @cached_property
    def remarks(self) -> Sequence[Remark]:
        return list(self.thread.remarks.all())

    @property
    def is_waiting(self) -> bool:
        return bool(self.thread.picked_text) and self.thread.as_picked in self.discussion.waiting

    @property
    def was_sent(self) -> bool:
        return bool(self.thread.picked_text) and self.thread.as_picked in self.discussion.sent

    @property
    def has_grown(self) -> bool:
        """Since it was picked."""
        return self.thread.picked_text != threads.in_words(self.discussion.chat, list(self.remarks))

    @property
    def url(self) -> str:
        """Of the review in which it began."""
        thread = self.thread
        query: dict[str, str | int] = {"file": thread.file_key}
        if thread.first_seq != thread.last_seq:
            query["since"] = thread.first_seq
        return reverse("review", args=[thread.chat_id, thread.version.number, thread.last_seq], query=query)

    @cached_property
    def later_change(self) -> LaterChange | None:
        """By the last turn that changed its lines, wherever those had moved to."""
        version = self.discussion.version
        for turn, row in self.discussion.changes_to(self.thread.path, self.thread.last_seq):
            before = self._lines_in(row.before)
            after = self._lines_in(row.after)
            if before and after and before.digest != after.digest:
                review = reverse("review", args=[version.session_id, version.number, turn.seq])
                return LaterChange(turn.number, f"{review}?file={row.key}", self._reading(row.after, after.stretch))
        return None

    def place_in(self, diff: FileDiff, last_seq: int) -> tuple[str, int] | None:
        """Returns the side and line under which it stands, in a review that ends with the turn at `last_seq`."""
        thread = self.thread
        own_side = diff.after if thread.side == Comment.Side.NEW else diff.before
        if own_side.same_bytes(thread.content):
            return thread.side, thread.last_line
        if last_seq >= thread.last_seq and (found := self._lines_in(diff.after)):
            return Comment.Side.NEW, found.stretch.end
        return None

    def _lines_in(self, state: State) -> Found | None:
        stretch = Stretch(self.thread.first_line - 1, self.thread.last_line)
        return following.follow(self.discussion.chat.owner_id, self.thread.content, stretch, state)

    def _reading(self, state: State, stretch: Stretch) -> str | None:
        if stretch.start == stretch.end:
            return None
        content = store.fetch(self.discussion.chat.owner_id, state) or b""
        return comments.as_quote(split_lines(content)[stretch.start : stretch.end])
