"""Has the chat's model draft a commit message, without tools."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import TYPE_CHECKING

from review_app.errors import Refusal
from review_app.git import excerpts
from sessions_app import runtime
from sessions_app.actions.git import commits
from sessions_app.agents import choices
from sessions_app.models import Account, Effort, Entry, Session
from sessions_app.runner import limits
from sessions_app.sandbox.secrets import mask_for_others

if TYPE_CHECKING:
    from sessions_app.agents.llm.client import Client

PATIENCE_SECONDS = 90
REQUESTS = 5
REQUEST_CHARACTERS = 500


def can_draft(chat: Session) -> bool:
    choice = choices.pick_for(chat, choices.available_for(chat))
    return chat.model_key != choices.TOUR_KEY and not (choice and choice.is_agent)


def draft(chat: Session, keys: Collection[str], *, in_folder: bool) -> str:
    # The model libraries take seconds to import, and pages must not load them.
    from sessions_app.agents.llm.short_texts import draft_commit_message

    plan = commits.plan(chat, in_folder=in_folder)
    changes = mask_for_others(chat)(excerpts.description(plan.checkout, plan.chosen(keys)))
    examples = excerpts.recent_messages(plan.checkout)
    requests = latest_requests(chat)
    return ask(chat, lambda client: draft_commit_message(client, examples, requests, changes))


def ask(chat: Session, question: Callable[["Client"], Awaitable[str]]) -> str:
    """Returns the answer of the chat's model, and counts what it used."""
    from sessions_app.agents.llm.client import Client

    if not can_draft(chat):
        raise Refusal("This chat has no model that can draft a message. Write one yourself.")
    limits.check_tokens(Account.of(chat.owner))
    client = Client(choices.require_for(chat), Effort.OFF)
    try:
        return runtime.wait_for(asyncio.wait_for(question(client), PATIENCE_SECONDS))
    except TimeoutError:
        raise Refusal(f"The model drafted no message in {PATIENCE_SECONDS} seconds. Write one yourself.") from None
    finally:
        limits.count_between_turns(chat, client.unbilled)


def latest_requests(chat: Session) -> list[str]:
    messages = chat.current_version().path_entries().filter(type=Entry.Type.MESSAGE, shown=True)
    return [message.typed_text[:REQUEST_CHARACTERS] for message in reversed(messages.reverse()[:REQUESTS])]
