"""How the commands that put files back print what they did."""

from typing import Any

from review_app.models import Report
from sessions_app.management import terminal


def as_json(report: Report) -> dict[str, Any]:
    skipped = [{"path": name, "reason": reason} for name, reason in report.skipped]
    return {"restored": report.restored, "deleted": report.deleted, "skipped": skipped}


def as_text(heading: str, report: Report, verb: str = "put back") -> str:
    lines = [heading]
    lines += [f"- {verb}: {name}" for name in report.restored]
    lines += [f"- deleted: {name}" for name in report.deleted]
    lines += [f"- left alone: {name} ({reason})" for name, reason in report.skipped]
    return "\n".join(map(terminal.line, lines))
