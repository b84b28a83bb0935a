"""What a prompt can ask of Oda itself: `!command`, `/compact` and `/plan`.

A prompt is read when its turn opens, so it means the same when it was queued, edited, retried or given to `oda run`.
A leading space makes it ordinary text.
"""

import re

from review_app.errors import Refusal
from sessions_app.agents import choices
from sessions_app.models import Entry, Session, Version
from sessions_app.models.other_agents import AgentMenu
from sessions_app.models.payloads import CallData, MessageKind
from sessions_app.record import new_entry
from sessions_app.runner import planning

# "!!", "!=" and a Markdown picture's "![" begin ordinary text.
SHELL_COMMAND = re.compile(r"!(?![!=\[])\s*(\S.*)", re.DOTALL)
COMPACT = re.compile(r"/compact(?!\S)(.*)", re.DOTALL | re.IGNORECASE)
PLAN = re.compile(r"/plan(?!\S)", re.IGNORECASE)
# The person is there to stop it, so it gets the longest time that a command can have.
COMMAND_TIMEOUT_MS = 600_000


def is_for_oda_alone(text: str) -> bool:
    """Whether the text is a command that no agent answers."""
    return bool(SHELL_COMMAND.match(text) or COMPACT.match(text))


def needs_own_turn(text: str) -> bool:
    return is_for_oda_alone(text) or bool(PLAN.match(text))


def opening_entries(chat: Session, version: Version, opening: Entry) -> list[Entry]:
    """Carries out what the opening asks of Oda, and returns the entries with which its turn begins.

    The chat must be locked.
    """
    # A helper's prompt was written by a model, so it holds no command of the person's.
    if chat.parent_id:
        return [opening]
    if opening.type == Entry.Type.MESSAGE and opening.as_message.kind == MessageKind.PROMPT:
        return _for_prompt(chat, version, opening)
    return [opening, *planning.notes_for_new_turn(chat)]


def _for_prompt(chat: Session, version: Version, prompt: Entry) -> list[Entry]:
    if _is_left_to_another_agent(chat, prompt.text):
        return [prompt]
    if compact := COMPACT.match(prompt.text):
        return [_compaction_request(version, prompt, compact[1].strip())]
    if shell := SHELL_COMMAND.match(prompt.typed_text):
        return [prompt, _call_for(chat, shell[1].strip())]
    if PLAN.match(prompt.text):
        planning.begin(chat)
    return [prompt, *planning.notes_for_new_turn(chat)]


def _is_left_to_another_agent(chat: Session, text: str) -> bool:
    """Whether `/compact` or `/plan` goes to another agent as it is. Oda can do neither for one."""
    if not (COMPACT.match(text) or PLAN.match(text)):
        return False
    choice = choices.require_for(chat)
    command = text.split(maxsplit=1)[0]
    if choice.is_agent and not AgentMenu.of(chat, choice.model.name).has_command(command.removeprefix("/")):
        raise Refusal(f"{choice.label} has not offered {command}. Pick a model, or leave the command out.")
    return choice.is_agent


def _compaction_request(version: Version, prompt: Entry, focus: str) -> Entry:
    if prompt.attachments:
        raise Refusal("/compact takes no attachments. Remove them, or send them in a message first.")
    if not version.path_turns().exists():
        raise Refusal("There is nothing to compact yet.")
    return new_entry.compaction_request(focus)


def _call_for(chat: Session, command: str) -> Entry:
    if not chat.workspace_id:
        raise Refusal("This chat has no workspace folder, so it cannot run a command. Start a chat in a workspace.")
    prompt_seq = chat.last_seq + 1
    arguments = {"command": command, "timeoutMs": COMMAND_TIMEOUT_MS}
    return new_entry.call(CallData(tool="bash", arguments=arguments), prompt_seq)
