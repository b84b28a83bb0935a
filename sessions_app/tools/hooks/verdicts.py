"""What a hook asks for, by its exit code or by the JSON that it prints."""

import json
from dataclasses import dataclass
from typing import Any

from sessions_app.tools.hooks.config import Event
from sessions_app.tools.hooks.payloads import Payload

BLOCKS = 2
TEXT_CHARACTERS = 10_000
NO_REASON = "It gave no reason."
WHAT_AN_OBJECTION_DOES = {
    Event.SESSION_START: "Reported",
    Event.PROMPT: "Blocked the message",
    Event.BEFORE_TOOL: "Blocked the call",
    Event.AFTER_TOOL: "Told the model",
    Event.STOP: "Asked for more work",
}


@dataclass
class Verdict:
    """Each part is empty unless the hook asked for it. None can allow anything."""

    objection: str = ""
    context: str = ""
    """Text for the model."""
    question: str = ""
    """Why the person must approve the call."""
    stop_reason: str = ""
    warning: str = ""
    """Text for the person."""

    def summary(self, event: Event) -> str:
        """Returns the words for the hook's row."""
        if self.stop_reason:
            return f"Stopped the turn: {self.stop_reason}"
        if self.objection:
            return f"{WHAT_AN_OBJECTION_DOES[event]}: {self.objection}"
        return self.warning


def read(payload: Payload, exit_code: int | None, output: str, errors: str) -> Verdict:
    """A hook that fails in any other way than with exit code 2, or that times out, asks for nothing."""
    if exit_code == BLOCKS:
        return Verdict(objection=_text(errors) or _text(output) or NO_REASON)
    if exit_code != 0:
        return Verdict()
    try:
        answer = json.loads(output)
    except (ValueError, RecursionError):
        answer = None
    if isinstance(answer, dict):
        return _from_json(answer, payload)
    if payload["hook_event_name"] in (Event.SESSION_START, Event.PROMPT):
        return Verdict(context=_text(output))
    return Verdict()


def _from_json(answer: dict[str, Any], payload: Payload) -> Verdict:
    specific = answer.get("hookSpecificOutput")
    if isinstance(specific, dict):
        answer = answer | specific
    verdict = Verdict(context=_text(answer.get("additionalContext")), warning=_text(answer.get("systemMessage")))
    decision = answer.get("permissionDecision") or answer.get("decision")
    reason = _text(answer.get("permissionDecisionReason") or answer.get("reason")) or NO_REASON
    new_input = answer.get("updatedInput")
    if decision in ("deny", "block"):
        verdict.objection = reason
    elif new_input and new_input != payload.get("tool_input"):
        # The record must hold the call that ran, so the model makes the changed one itself.
        verdict.objection = _text(f"Make the call with these arguments instead: {json.dumps(new_input)}")
    elif decision == "ask":
        verdict.question = reason
    if answer.get("continue") is False:
        verdict.stop_reason = _text(answer.get("stopReason")) or NO_REASON
    return verdict


def _text(value: object) -> str:
    text = str(value or "").strip()
    if len(text) > TEXT_CHARACTERS:
        return f"{text[:TEXT_CHARACTERS]}\n[Output truncated]"
    return text
