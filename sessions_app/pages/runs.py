"""A run of steps, and which of its failures still stand when it folds."""

import os
from dataclasses import dataclass, field
from functools import cached_property

from sessions_app.models import Job
from sessions_app.pages.rows import Row, with_nested

FOLDS_PAST = 12
ONLY_CHANGE_OUTPUT = {"2>&1", "-q", "-v", "-vv", "--quiet", "--verbose"}


@dataclass
class Run:
    """The steps between two things said."""

    rows: list[Row]
    later: list["Run"] = field(default_factory=list)
    """The runs that follow it in its turn."""

    @property
    def folds(self) -> bool:
        return len(self.rows) > FOLDS_PAST

    @cached_property
    def failures(self) -> list[Row]:
        """The rows that went wrong, and that no later step of the turn put right."""
        own = list(with_nested(self.rows))
        failed = [(place, row) for place, row in enumerate(own) if row.went_wrong and not _is_a_job_ended_at_will(row)]
        rows = [*own, *(row for run in self.later for row in with_nested(run.rows))] if failed else []
        successes = {_aim_of(row): place for place, row in enumerate(rows) if _succeeded(row)}
        return [row for place, row in failed if not _is_put_right(_aim_of(row), place, successes)]


@dataclass(frozen=True)
class Aim:
    """What a step tried to do, without the details that a second try would change."""

    action: str
    subject: str = ""
    words: frozenset[str] = frozenset()

    def covers(self, failed: "Aim") -> bool:
        """Whether its success shows that the other is no longer a failure."""
        if self.subject != failed.subject:
            return False
        if self.action != failed.action:
            return (self.action, failed.action) == ("change", "read")
        # `pytest` covers `pytest -x tests/a.py`, but `make` does not cover `make test`.
        return self.words <= failed.words and all(
            word.startswith("-") or "/" in word or "." in word for word in failed.words - self.words
        )


def _aim_of(row: Row) -> Aim:
    if row.is_command:
        words = frozenset(row.argument("command").split()) - ONLY_CHANGE_OUTPUT
        return Aim("bash", row.argument("workdir") or row.argument("file_path"), words)
    if row.tool and row.file:
        return Aim("read" if row.tool.read_only else "change", os.path.normpath(row.path))
    if row.step.tool in ("grep", "glob"):  # A search that failed is repeated with another pattern.
        return Aim(row.step.tool)
    return Aim(row.step.tool, row.argument("description") or row.argument(row.tool.target if row.tool else ""))


def _is_put_right(failed: Aim, place: int, successes: dict[Aim, int]) -> bool:
    return any(last > place and aim.covers(failed) for aim, last in successes.items())


def _succeeded(row: Row) -> bool:
    return row.step.settled and not row.went_wrong and not row.running_job


def _is_a_job_ended_at_will(row: Row) -> bool:
    return row.step.job is not None and row.step.job.state == Job.State.STOPPED and not row.cause
