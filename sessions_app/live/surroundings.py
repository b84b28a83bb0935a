"""All that a chat's page shows around its turns: the header, the dock and the message box's controls."""

from typing import Any

from sessions_app.actions import comments
from sessions_app.agent import choices, tour_script
from sessions_app.agent.usage import Usage
from sessions_app.live.switchers import switcher_at_end
from sessions_app.models import Account, Job, Turn, Version
from sessions_app.sandbox.policy import modes_for

PARTS = ("head", "end", "dock", "controls", "usage")


def of(version: Version, last_turn: Turn | None) -> dict[str, Any]:
    chat = version.session
    models = choices.available()
    model = choices.pick(chat.model_key, models)
    is_untouched = last_turn is None or last_turn.version_id != version.pk
    return {
        "chat": chat,
        "version": version,
        "last_turn": last_turn,
        "busy": chat.turns.filter(state=Turn.State.RUNNING).exists(),
        "end_switcher": switcher_at_end(version) if is_untouched else None,
        "returned": version.returned if is_untouched else {},
        "queue": list(chat.queue.filter(waiting=True).order_by("-steering", "pk")),
        "comments": list(comments.unsent(chat)),
        "running_jobs": chat.jobs.filter(state=Job.State.RUNNING).count(),
        "modes": modes_for(Account.of(chat.owner)),
        "model": model,
        "models": models,
        "tour_stops": tour_script.offered() if model is choices.TOUR else [],
    } | progress(last_turn)


def progress(last_turn: Turn | None) -> dict[str, Any]:
    """The part that moves with each step."""
    todos = last_turn.todos if last_turn else []
    return {
        "usage": Usage(**last_turn.usage) if last_turn else Usage(),
        "checklist": {
            "items": todos,
            "done": sum(todo["status"] == "completed" for todo in todos),
            "now": next((todo["content"] for todo in todos if todo["status"] == "in_progress"), ""),
        },
    }
