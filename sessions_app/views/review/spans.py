"""A run of turns whose changes are looked at together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from review_app.access import Access
from review_app.diffs import ranges, renamed
from review_app.diffs.ranges import FileDiff
from review_app.models import ChangeSet
from sessions_app.models import Turn, Version
from sessions_app.pages import redaction
from sessions_app.pages.viewer import Viewer
from sessions_app.record import file_records
from sessions_app.sandbox.policy import recording_access
from sessions_app.views.access import version_for, viewer_of
from sessions_app.views.review.git_spans import LABELS, GitSpan


def recorded_turns(version: Version) -> QuerySet[Turn]:
    ended = version.path_turns().exclude(change_set=None).exclude(state=Turn.State.RUNNING)
    return ended.select_related("change_set").defer("draft", "todos", "usage")


@dataclass
class Span:
    """A run of turns. Both ends are in its address, so a turn that ends later never changes what is on screen."""

    viewer: Viewer
    version: Version
    first: int
    last: int
    only_own: bool = False
    """Whether it leaves out what other versions left in the folder. One turn's review, from its card, always does."""

    @cached_property
    def turns(self) -> list[Turn]:
        return list(recorded_turns(self.version).filter(seq__gte=self.first, seq__lte=self.last))

    @cached_property
    def change_sets(self) -> list[ChangeSet]:
        turns = self.turns
        if not self.only_own and self.first != self.last and self.version.session.version_count > 1:
            turns = file_records.with_leftovers(self.version, turns)
        return [turn.change_set for turn in turns if turn.change_set]

    @property
    def name(self) -> str:
        first, last = self.turns[0].number, self.turns[-1].number
        return f"turn {first}" if first == last else f"turns {first}–{last}"

    @cached_property
    def files(self) -> list[FileDiff]:
        return redaction.diffs_for(self.viewer, renamed.joined(ranges.combined(self.change_sets)))

    @property
    def root(self) -> Path:
        return self.change_sets[-1].root or self.change_sets[-1].workspace

    @property
    def access(self) -> Access:
        return recording_access(self.version.session)

    @property
    def problems(self) -> list[str]:
        """What the recordings missed, which the files listed would otherwise hide."""
        troubled = [(turn, turn.change_set.problem) for turn in self.turns if turn.change_set]
        return [f"{turn}: {problem}" for turn, problem in troubled if problem]

    def file(self, key: str) -> FileDiff:
        shown = redaction.diffs_for(self.viewer, [renamed.one(self.change_sets, key)])
        return next(diff for diff in shown if diff.has_key(key))

    @property
    def route(self) -> list[UUID | int]:
        return [self.version.session_id, self.version.number, self.first, self.last]

    def url(self, name: str, *more: str) -> str:
        return reverse(name, args=[*self.route, *more])


def with_span(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def respond(request: HttpRequest, chat_id: UUID, number: int, first: int, last: int, **rest: Any) -> HttpResponse:
        version = version_for(request, chat_id, number)
        return view(request, Span(viewer_of(request, version.session), version, first, last), **rest)

    return respond


AnySpan = Span | GitSpan


def with_any_span(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a view whose address names either a run of turns or an extent in git."""

    @wraps(view)
    def respond(request: HttpRequest, chat_id: UUID, number: int, extent: str = "", **rest: Any) -> HttpResponse:
        if not extent:
            return with_span(view)(request, chat_id, number, **rest)
        version = version_for(request, chat_id, number)
        viewer = viewer_of(request, version.session)
        # Git reads the owner's files as they are now, which are no part of the record.
        if extent not in LABELS or not viewer.is_owner:
            raise Http404
        return view(request, GitSpan(viewer, version, extent), **rest)

    return respond
