"""Which of an agent's own conversations a turn goes on with, and the forks that let a later version go back.

Agents can fork a whole conversation exactly, but not a part of one. So each is forked before it grows.
"""

import logging

from django.db.models import QuerySet

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.agents.acp.launch import Launch
from sessions_app.agents.acp.process import AgentProcess
from sessions_app.executors import in_database
from sessions_app.models import Version
from sessions_app.models.other_agents import AgentConversation

logger = logging.getLogger(__name__)
# Each is a whole copy in the agent's state folder.
MOST_FORKS = 10


def furthest_on_path(version: Version, launch: Launch) -> AgentConversation | None:
    """Only one path leads to an entry, so all that such a conversation holds is on this version's."""
    usable = version.session.agent_conversations.filter(
        command=launch.command,
        folder=str(launch.access.workspace),
        told_through__in=version.path_entries().values("seq"),
    )
    return usable.select_related("chat").order_by("-told_through", "is_fork").first()


def forget(conversation: AgentConversation) -> None:
    """Before the agent is told more. Nobody knows how much it keeps of a turn that does not end well."""
    AgentConversation.objects.filter(pk=conversation.pk).delete()


def note_end_of_turn(version: Version, agent: AgentProcess) -> AgentConversation:
    return version.session.agent_conversations.create(
        command=agent.launch.command,
        folder=str(agent.launch.access.workspace),
        name=agent.session_id,
        told_through=version.path_entries().latest("seq").seq,
        cost=agent.cost,
    )


async def fork_once(agent: AgentProcess, conversation: AgentConversation) -> None:
    """The agent must have it open. Without a fork, a version that is cut here gets a transcript instead."""
    twins = _beside(conversation).filter(told_through=conversation.told_through).exclude(pk=conversation.pk)
    if not agent.can_fork or await in_database(twins.exists):
        return
    try:
        await in_database(_note_fork, conversation, await agent.fork())
        if agent.capabilities.has("delete"):
            await _delete_old_forks(agent, conversation)
    except Refusal as refusal:
        agent.can_fork = False
        logger.info("chat %s goes on without forks: %s", conversation.chat_id, refusal)


def _beside(conversation: AgentConversation) -> QuerySet[AgentConversation]:
    return AgentConversation.objects.filter(
        chat=conversation.chat_id, command=conversation.command, folder=conversation.folder
    )


def _note_fork(original: AgentConversation, name: str) -> None:
    with record.locked(original.chat):
        # If it is gone, a turn in another process has added to it, and the fork may hold some of that.
        if fork := AgentConversation.objects.filter(pk=original.pk).first():
            fork.pk = None
            fork.name = name
            fork.is_fork = True
            fork.save()


async def _delete_old_forks(agent: AgentProcess, in_use: AgentConversation) -> None:
    forks = _beside(in_use).filter(is_fork=True).exclude(pk=in_use.pk).order_by("-pk")
    for fork in await in_database(list, forks[MOST_FORKS:]):
        await in_database(forget, fork)
        await agent.delete(fork.name)
