"""A pull request's threads and checks, ready to draw."""

from dataclasses import dataclass
from functools import cached_property

from review_app.compare import line_text
from review_app.diffs.ranges import FileDiff
from sessions_app.actions.forges import reviews
from sessions_app.actions.forges.reviews import Excerpt
from sessions_app.models import PullRequest, Version
from sessions_app.models.forge import Check, ForgeThread
from sessions_app.pages.discussion import Discussion

CHECK_ORDER = ("failed", "running", "passed", "skipped")


@dataclass
class Offer:
    """What the owner can send to the agent, and whether they have."""

    excerpt: Excerpt
    discussion: Discussion

    @property
    def is_waiting(self) -> bool:
        return any(comment["quote"] == self.excerpt.text for comment in self.discussion.waiting)

    @property
    def was_sent(self) -> bool:
        return any(comment["quote"] == self.excerpt.text for comment in self.discussion.sent)


@dataclass
class ThreadView:
    thread: ForgeThread
    offer: Offer

    @property
    def key(self) -> str:
        return f"forge-thread-{self.thread['id']}"

    @property
    def place(self) -> str:
        return reviews.place_of(self.thread)

    @property
    def quote(self) -> str:
        return "\n".join(reviews.own_lines(self.thread))

    def line_in(self, diff: FileDiff) -> int | None:
        """Returns the line under which it stands in a review, or None if its lines are not there."""
        thread = self.thread
        if not thread["line_count"]:
            return None
        lines = [line_text(line) for line in diff.lines[thread["side"] == "new"]]
        ends = _ends_of(thread["lines"], lines)
        if not ends:
            # The lines before them have changed, so only a single match can be trusted.
            ends = _ends_of(reviews.own_lines(thread), lines)
            return ends[0] if len(ends) == 1 else None
        return min(ends, key=lambda end: abs(end - thread["last_line"]))


def _ends_of(wanted: list[str], lines: list[str]) -> list[int]:
    return [end for end in range(len(wanted), len(lines) + 1) if lines[end - len(wanted) : end] == wanted]


@dataclass
class PullView:
    pull: PullRequest
    version: Version

    @cached_property
    def _discussion(self) -> Discussion:
        return Discussion(self.version)

    @property
    def threads(self) -> list[ThreadView]:
        open_first = sorted(self.pull.threads, key=lambda thread: thread["is_resolved"])
        return [ThreadView(each, Offer(reviews.of_thread(self.pull, each), self._discussion)) for each in open_first]

    @property
    def checks(self) -> list[tuple[Check, Offer]]:
        checks = sorted(self.pull.checks, key=lambda check: CHECK_ORDER.index(check["state"]))
        return [(check, Offer(reviews.of_check(self.pull, check), self._discussion)) for check in checks]
