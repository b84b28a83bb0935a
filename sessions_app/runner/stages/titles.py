"""Replaces a chat's provisional title, the start of its first message, with one from the model.

This happens after a turn has ended. A local server answers one request at a time, so asking earlier would delay it.
"""

import asyncio
import logging
from dataclasses import dataclass

from review_app.errors import Refusal
from sessions_app import record, runtime
from sessions_app.agents import choices
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Effort, Session, Turn
from sessions_app.models.usage import Usage
from sessions_app.record import announce
from sessions_app.record.log import messages_for_models
from sessions_app.runner import branch_names, limits
from sessions_app.runner.stage import Stage

logger = logging.getLogger(__name__)
PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class _Exchange:
    chat: Session
    choice: choices.Choice
    prompt: str
    answer: str


class Title(Stage):
    async def after_turn(self, state: Turn.State) -> None:
        if runtime.ends_with_its_turns or not self.turn.attended:
            return
        is_wanted = self.chat.title_is_provisional and self.turn.kind == Turn.Kind.PROMPT
        if is_wanted and state == Turn.State.COMPLETED:
            runtime.start(_name_chat_after(self.turn))
        elif self.chat.worktree and self.chat.worktree.takes_title:
            runtime.start(in_thread(_name_branch, self.chat))


async def _name_chat_after(turn: Turn) -> None:
    """Asks the model for a title, once. If that fails, the provisional title stays for good."""
    try:
        exchange = await in_database(_exchange_of, turn)
        if exchange:
            await _ask_and_save(exchange)
            await in_thread(_name_branch, exchange.chat)
    except (Refusal, TimeoutError) as reason:
        logger.info("chat %s keeps its provisional title: %r", turn.session_id, reason)


def _exchange_of(turn: Turn) -> _Exchange | None:
    chat = Session.objects.select_related("owner__account").filter(pk=turn.session_id).first()
    if chat is None or not chat.title_is_provisional or chat.model_key == choices.TOUR_KEY:
        return None
    limits.check_tokens(chat.owner.account)
    answer = turn.last_answer()
    # Not this turn's prompt, which may be "Continue" after a failure.
    first_prompt = messages_for_models(turn.version).first()
    if first_prompt is None or not answer:
        return None
    choice = choices.require_for(chat)
    if choice.is_agent:
        return None
    return _Exchange(chat, choice, first_prompt.text, answer)


async def _ask_and_save(exchange: _Exchange) -> None:
    # The turn has loaded these already, and pages must not.
    from sessions_app.agents.llm.client import Client
    from sessions_app.agents.llm.short_texts import suggest_title

    client = await in_thread(Client, exchange.choice, Effort.OFF)
    title = ""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            title = await suggest_title(client, exchange.prompt, exchange.answer)
    finally:
        await in_database(_save, exchange.chat, title, client.unbilled)


def _save(chat: Session, title: str, used: Usage) -> None:
    with record.locked(chat):
        row = Session.objects.filter(pk=chat.pk)
        # The person may have named the chat meanwhile, and `locked` has read it afresh.
        if title and chat.title_is_provisional:
            row.update(title=title)
        row.update(title_is_provisional=False)
        if used.tokens:
            limits.count_between_turns(chat, used)
            announce.changed(chat)


def _name_branch(chat: Session) -> None:
    if chat.worktree_id and (current := Session.objects.filter(pk=chat.pk).first()):
        branch_names.follow_title(current)
