"""Adding another agent, and letting it load a workspace's own config."""

from review_app.errors import Refusal
from sessions_app.agents import choices, programs
from sessions_app.models import LanguageModel, Workspace

LONGEST_COMMAND = 200


def add(command: str) -> None:
    """It is kept, picked and deleted like a model."""
    command = command.strip()
    programs.words_of(command)
    if len(command) > LONGEST_COMMAND or not command.isprintable():
        raise Refusal(f"The command must be one line of at most {LONGEST_COMMAND} characters. Put it in a script.")
    LanguageModel.objects.get_or_create(provider=choices.AGENT_PROVIDER, name=command)


def trust_config(workspace: Workspace, wanted: bool) -> None:
    workspace.trusts_agent_config = wanted
    workspace.save(update_fields=["trusts_agent_config"])
