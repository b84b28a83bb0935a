"""What a restore or a commit did, as JSON for `--json` and the HTTP API. These shapes are a promise."""

from collections.abc import Iterable

from review_app.models import Report
from sessions_app.actions.conversation.export import Json
from sessions_app.actions.git.commits import Outcome


def of_report(report: Report) -> Json:
    files = {"restored": report.restored, "deleted": report.deleted, "skipped": _skipped(report.skipped)}
    return {"git": report.in_git} | files if report.in_git else files


def of_commit(outcome: Outcome) -> Json:
    if outcome.commit is None:
        return {"commit": None, "files": [], "skipped": _skipped(outcome.skipped)}
    return {"commit": outcome.commit.id, "files": outcome.commit.files, "skipped": _skipped(outcome.skipped)}


def _skipped(files: Iterable[tuple[str, str]]) -> list[Json]:
    return [{"path": name, "reason": reason} for name, reason in files]
