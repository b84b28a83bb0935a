"""An agent takes seconds to start, so its process outlives a turn that ended well. It stops when the chat is idle."""

import asyncio
from dataclasses import dataclass
from uuid import UUID

from review_app.errors import Refusal
from sessions_app import runtime
from sessions_app.agents.acp import conversations
from sessions_app.agents.acp.launch import Launch
from sessions_app.agents.acp.process import AgentProcess
from sessions_app.agents.protocol import Assignment
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.models import Session
from sessions_app.models.other_agents import AgentConversation

IDLE_SECONDS = 10 * 60
# Each holds some hundreds of megabytes.
MOST_IDLE = 4
# Modes and settings are rows, which another process may change.
CHECK_SECONDS = 2
# An agent forks what is on disk, and may write the end of a turn there a moment after it has answered.
SAVING_SECONDS = 0.5


@dataclass(frozen=True)
class Idle:
    agent: AgentProcess
    conversation: AgentConversation
    model_key: str
    version_number: int
    forking: "asyncio.Task[None]"


_by_chat: dict[UUID, Idle] = {}
"""Oldest first."""


def keep(agent: AgentProcess, conversation: AgentConversation, assignment: Assignment) -> None:
    """It forks the conversation while the person reads, so that the next turn need not wait for that."""
    forking = runtime.start(_fork_soon(agent, conversation))
    idle = Idle(agent, conversation, assignment.choice.key, assignment.version.number, forking)
    _by_chat[conversation.chat_id] = idle
    runtime.start(_watch(conversation.chat_id, idle))


async def _fork_soon(agent: AgentProcess, conversation: AgentConversation) -> None:
    if agent.can_fork:
        await asyncio.sleep(SAVING_SECONDS)
        await conversations.fork_once(agent, conversation)


async def take(chat_id: UUID, launch: Launch, conversation: AgentConversation | None) -> AgentProcess | None:
    """The chat's process, if it was started like this and holds just this conversation."""
    idle = _by_chat.pop(chat_id, None)
    if idle is None:
        return None
    try:
        await asyncio.wait([idle.forking])
    except asyncio.CancelledError:
        await uninterrupted(idle.agent.stop())
        raise
    if idle.agent.launch == launch and idle.conversation == conversation and not idle.agent.has_ended:
        return idle.agent
    await uninterrupted(idle.agent.stop())
    return None


async def _watch(chat_id: UUID, idle: Idle) -> None:
    try:
        for _ in range(int(IDLE_SECONDS / CHECK_SECONDS)):
            await asyncio.sleep(CHECK_SECONDS)
            newest = list(_by_chat.values())[-MOST_IDLE:]
            if idle.agent.has_ended or idle not in newest or not await in_thread(_is_current, chat_id, idle):
                break
    finally:
        if _by_chat.get(chat_id) is idle:
            del _by_chat[chat_id]
            await uninterrupted(idle.agent.stop())


def _is_current(chat_id: UUID, idle: Idle) -> bool:
    """Its background commands must not go on in another version, where they would undo a restore."""
    if not Session.objects.filter(pk=chat_id, model_key=idle.model_key, current_number=idle.version_number).exists():
        return False
    try:
        return Launch.for_chat(chat_id, idle.agent.launch.command) == idle.agent.launch
    except Refusal:
        return False
