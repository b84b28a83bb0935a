"""Adding another agent, and deleting a model or an agent."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app.agents import choices, programs
from sessions_app.agents.llm import learned_limits
from sessions_app.models import Account, LanguageModel, Session
from sessions_app.record import announce

LONGEST_COMMAND = 200


def chats_using(model: LanguageModel) -> QuerySet[Session]:
    key = str(model.pk)
    keys = [key]
    if choices.require("").key == key:
        # Chats from before Oda noted each one's model have no key, and use the first.
        keys.append("")
    return Session.objects.filter(model_key__in=keys, last_seq__gt=0)


@transaction.atomic
def delete(model: LanguageModel) -> None:
    """Its chats keep its key, which then stands for no model, so each waits until its owner picks another."""
    key = str(model.pk)
    chats_using(model).update(model_key=key)
    for chat in Session.objects.filter(model_key=key, open_until__gt=timezone.now()):
        announce.changed(chat)
    Account.objects.filter(last_model=key).update(last_model="")
    learned_limits.forget(model)
    model.delete()


def add_agent(command: str) -> LanguageModel:
    """Adds another agent, which is then stored, picked and deleted like a model."""
    command = command.strip()
    programs.words_of(command)
    if len(command) > LONGEST_COMMAND or not command.isprintable():
        raise Refusal(f"The command must be one line of at most {LONGEST_COMMAND} characters. Put it in a script.")
    return LanguageModel.objects.get_or_create(provider=choices.AGENT_PROVIDER, name=command)[0]


def agent_for(program: programs.Program) -> choices.Choice:
    """Returns the choice that starts this agent, which is added if there is none."""
    for choice in choices.available():
        if choice.is_agent and programs.started_by(choice.model.name) is program:
            return choice
    return choices.require(str(add_agent(program.command).pk))
