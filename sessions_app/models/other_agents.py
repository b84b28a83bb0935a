"""What a chat keeps about the other agents that have worked in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from django.db import models
from django.utils import timezone
from django.utils.text import slugify

from review_app.fields import FreeText, JSONText
from sessions_app.models.chat import Session
from sessions_app.models.payloads import Payload, PayloadField

MAIN_CATEGORIES = ("model", "mode")


class AgentConversation(models.Model):
    """One of an agent's own conversations. It holds the path up to one entry, and nothing else."""

    chat = models.ForeignKey(Session, models.CASCADE, related_name="agent_conversations")
    command = FreeText()
    folder = FreeText()
    name = FreeText(help_text="The agent's id for it.")
    told_through = models.PositiveIntegerField(help_text="The number of that entry.")
    is_fork = models.BooleanField(default=False, help_text="Oda had it copied, and nothing has been added to it since.")
    cost = models.FloatField(default=0, help_text="The total that the agent last reported for it, in US dollars.")


@dataclass(frozen=True)
class AgentSetting(Payload):
    """Such as its model or its mode."""

    id: str = ""
    name: str = ""
    category: str = ""
    value: str = ""
    """Empty where it is not known."""
    labels: Sequence[Sequence[str]] = ()
    """Each value that it can have, with its name."""

    @property
    def field(self) -> str:
        return f"agent-{slugify(self.id)}"

    @property
    def label(self) -> str:
        return next((label for value, label in self.labels if value == self.value), "")

    def offers(self, wanted: str) -> bool:
        return any(value == wanted for value, _ in self.labels)


@dataclass(frozen=True)
class AgentCommand(Payload):
    name: str = ""
    """Without its slash."""
    description: str = ""
    argument_hint: str = ""


@dataclass(frozen=True)
class AgentOptions(Payload):
    settings: Sequence[AgentSetting] = ()
    commands: Sequence[AgentCommand] = ()

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Self:
        settings = [AgentSetting.read(setting) for setting in stored.get("settings", [])]
        commands = [AgentCommand.read(command) for command in stored.get("commands", [])]
        return cls(settings, commands)


class AgentMenu(models.Model):
    """What an agent last offered in a chat, and what has been picked of it."""

    chat = models.ForeignKey(Session, models.CASCADE, related_name="agent_menus", db_index=False)
    command = FreeText()
    offer: "models.Field[AgentOptions, AgentOptions]" = PayloadField(AgentOptions)
    picks = JSONText(default=dict, help_text="The value for each setting that the next turn must have, by its id.")
    heard = models.DateTimeField(default=timezone.now, help_text="When the agent made the offer.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "command"], name="one_menu_an_agent")]

    @classmethod
    def of(cls, chat: Session, command: str) -> "AgentMenu":
        """Until the agent has run in this chat, it is an unsaved one, with the agent's newest offer to the owner."""
        menus = cls.objects.filter(command=command, chat__owner=chat.owner_id).order_by("-heard")
        if own := menus.filter(chat=chat).first():
            return own
        other = menus.filter(chat__workspace=chat.workspace_id).first() or menus.first()
        if other is None:
            return cls(chat=chat, command=command)
        return cls(chat=chat, command=command, offer=other.offer_without_picks(), heard=other.heard)

    def offer_without_picks(self) -> AgentOptions:
        return replace(self.offer, settings=self._settings_with(dict.fromkeys(self.picks, "")))

    @property
    def settings(self) -> list[AgentSetting]:
        """As the next turn will have them."""
        return self._settings_with(self.picks)

    def _settings_with(self, values: dict[str, str]) -> list[AgentSetting]:
        return [replace(setting, value=values.get(setting.id, setting.value)) for setting in self.offer.settings]

    @property
    def summary(self) -> str:
        main = [setting for category in MAIN_CATEGORIES for setting in self.settings if setting.category == category]
        return " · ".join(setting.label for setting in main if setting.label)

    def has_command(self, name: str) -> bool:
        return any(command.name == name for command in self.offer.commands)
