"""What a hook reads on its standard input, with Claude Code's names for tools, arguments and modes."""

from pathlib import Path
from typing import Any

from sessions_app.models import Mode, Session, Step

Payload = dict[str, Any]

TOOL_NAMES = {
    "bash": ["Bash"],
    "read": ["Read"],
    "read_image": ["Read"],
    "read_pdf": ["Read"],
    "write": ["Write"],
    "edit": ["Edit"],
    "grep": ["Grep"],
    "glob": ["Glob"],
    "web_fetch": ["WebFetch"],
    "web_search": ["WebSearch"],
    "subagent": ["Agent", "Task"],
    "skill": ["Skill"],
    "todo_write": ["TodoWrite"],
    "ask_user_question": ["AskUserQuestion"],
    "exit_plan_mode": ["ExitPlanMode"],
}
ARGUMENT_NAMES = {"bash": {"timeoutMs": "timeout"}, "grep": {"include": "glob", "ignore_case": "-i"}}
MODE_NAMES: dict[str, str] = {
    Mode.READ_ONLY: "default",
    Mode.WORKSPACE_WRITE: "acceptEdits",
    Mode.AUTO_REVIEW: "auto",
    Mode.FULL_ACCESS: "bypassPermissions",
}


def names_of(tool: str) -> list[str]:
    """Returns the names that a matcher may use for a tool. Payloads have the first."""
    return [*TOOL_NAMES.get(tool, ()), tool]


def of_chat(chat: Session, folder: Path) -> Payload:
    return {
        "session_id": str(chat.pk),
        "transcript_path": "",
        "cwd": str(folder),
        "permission_mode": "plan" if chat.is_planning else MODE_NAMES[chat.mode],
    }


def of_call(step: Step, file: Path | None) -> Payload:
    """`file` is where the call's `file_path` leads."""
    assert isinstance(step.arguments, dict)
    renamed = ARGUMENT_NAMES.get(step.tool, {})
    arguments = {renamed.get(name, name): value for name, value in step.arguments.items()}
    if file:
        arguments["file_path"] = str(file)
    call_id = step.call_id or f"step-{step.pk}"
    return {"tool_name": names_of(step.tool)[0], "tool_input": arguments, "tool_use_id": call_id}


def of_result(step: Step, file: Path | None) -> Payload:
    response: Payload = {"success": True, "output": step.result}
    if step.tool == "bash":
        response = {"stdout": step.result, "stderr": "", "interrupted": False, "exit_code": step.card.get("exit_code")}
    elif file:
        response["filePath"] = str(file)
    return of_call(step, file) | {"tool_response": response}
