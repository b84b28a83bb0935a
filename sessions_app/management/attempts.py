"""What `oda run` does for --attempts and --model."""

from typing import Any

from sessions_app.agents import choices
from sessions_app.management.base import WrongCall
from sessions_app.models import Attempt


def model_key(name: str) -> str:
    """A model goes by its name, or by provider:name."""
    available = choices.available()
    for choice in available:
        if name in (choice.label, f"{choice.model.provider}:{choice.model.name}"):
            return choice.key
    known = ", ".join(choice.label for choice in available) or "none"
    raise WrongCall(f'No model "{name}" is set up. Add it in Settings, or pick one of these: {known}.')


def as_json(attempt: Attempt) -> dict[str, Any]:
    """What an attempt's outcome holds beside that of any turn."""
    choice = choices.pick(attempt.chat.model_key, choices.available())
    check = None
    if attempt.check_started:
        check = {"command": attempt.check_command, "exit_code": attempt.check_exit_code, "output": attempt.check_output}
    return {"model": choice.label if choice else None, "check": check}


def check_in_words(check: dict[str, Any]) -> str:
    if check["exit_code"] is None:
        return "The check did not finish."
    if check["exit_code"]:
        return f"The check failed with exit code {check['exit_code']}."
    return "The check passed."
