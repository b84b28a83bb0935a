"""What the terminal says of a turn's steps: a line for each that has ended, and one for what goes on now."""

from review_app.models import Coverage
from sessions_app.models import Step, Turn
from sessions_app.models.payloads import Draft
from sessions_app.pages.rows import Row
from sessions_app.pages.viewer import Viewer
from sessions_app.tools import ansi

TAIL_CHARACTERS = 2000


def ended(row: Row) -> str:
    counts = f"+{row.change.added} -{row.change.removed}" if row.change else ""
    remarks = [f"({remark})" for remark in (row.state_words, row.step.hosts.on_row) if remark]
    problem = row.problem
    if row.step.tool == Step.HOOK and row.went_wrong:
        problem = row.cause or row.ending
    elif row.is_command and row.outcome and row.went_wrong:
        remarks.insert(0, f"({row.ending})")
    return " ".join(filter(None, [row.verb, row.title, counts, problem, *remarks]))


def going_on(turn: Turn, draft: Draft) -> str:
    if draft.status or draft.text:
        return draft.status or f"Writing · {_last_line(draft.text)}"
    if Turn.objects.filter(pk=turn.pk, change_set__coverage=Coverage.PENDING).exists():
        return "Noting the folder's state, so that changes can be undone"
    step = turn.steps.filter(state=Step.State.RUNNING).exclude(tool=Step.THINK).order_by("pk").last()
    if step is None:
        return "Thinking" if draft.reasoning else "Working"
    row = Row(step, Viewer.owner_of(turn.session))
    return " · ".join(filter(None, [f"{row.verb} {row.title}", _last_line(step.result)]))


def _last_line(text: str) -> str:
    return ansi.plain(text[-TAIL_CHARACTERS:]).strip().rpartition("\n")[2]
