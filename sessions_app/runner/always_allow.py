"""Always allow in this workspace: which rules would spare a step its approval, and whether they exist already."""

import os
from pathlib import Path

from review_app.storage.files import resolve
from sessions_app.models import Account, Mode, Session, Step
from sessions_app.models.rules import Rule, RuleKind
from sessions_app.sandbox.policy import chat_access
from sessions_app.tools.catalog import MCP_PREFIX
from sessions_app.tools.shell.command_line import program_and_subcommand, simple_commands
from sessions_app.tools.shell.without_copy import paths_denied_before

MOST_PARTS = 10
LONGEST_RULE = 300


def rules_for(chat: Session, step: Step, widen_to: str) -> list[Rule]:
    """Returns the rules that Always allow would add for a step, or none where only this step can be allowed."""
    arguments = step.arguments
    if chat.workspace is None or not Account.of(chat.owner).is_trusted or isinstance(arguments, str):
        return []
    reload_rules(chat)
    if step.tool.startswith(MCP_PREFIX):
        return [Rule(RuleKind.MCP_TOOL, step.tool)]
    if chat.mode == Mode.READ_ONLY:
        return []
    command = str(arguments.get("command", ""))
    if step.tool == "bash" and not widen_to:
        return _command_rules(command)
    if step.tool == "bash":
        # A rule for the command would lift the sandbox, and the agent writes what `make` runs.
        denied = paths_denied_before(step, command)
        return _folder_rules(chat, str(denied[-1])) if denied else []
    if step.tool in ("write", "edit"):
        return _folder_rules(chat, str(arguments.get("file_path", "")))
    return []


def covers(chat: Session, rules: list[Rule]) -> bool:
    if chat.workspace is None or not rules:
        return False
    return set(rules) <= set(chat.workspace.rules)


def reload_rules(chat: Session) -> None:
    """Reads the workspace's rules again, since a turn keeps the row from its start."""
    if chat.workspace is not None:
        chat.workspace.refresh_from_db(fields=["allowed"])


def _command_rules(command: str) -> list[Rule]:
    names = dict.fromkeys(program_and_subcommand(words) for words in simple_commands(command))
    if len(names) > MOST_PARTS or any(len(name) > LONGEST_RULE for name in names):
        return []
    return [Rule(RuleKind.COMMAND, name) for name in names]


def _folder_rules(chat: Session, name: str) -> list[Rule]:
    if not name:
        return []
    access = chat_access(chat)
    path = resolve(access, name)
    folder = path if os.path.isdir(path) else path.parent
    would_not_help = access.protects(path) or access.hides(path)
    # One click must not open the home folder and its shell profiles.
    is_too_wide = Path.home().resolve().is_relative_to(folder)
    if would_not_help or is_too_wide:
        return []
    return [Rule(RuleKind.FOLDER, str(folder))]
