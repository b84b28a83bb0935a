"""The settings and slash commands that a running agent offers, as it last described them."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from review_app.fields import storable
from sessions_app.agents.acp import messages
from sessions_app.models.other_agents import AgentCommand, AgentOptions, AgentSetting

MOST_SETTINGS = 12
MOST_LISTED = 1000
LABEL_CHARACTERS = 200
# The person signs in and out with the agent's own program.
SIGN_IN_COMMANDS = ("login", "logout")
OLDER_MODE = AgentSetting("mode", "Mode", "mode")
OLDER_MODEL = AgentSetting("model", "Model", "model")


class Controls:
    def __init__(self) -> None:
        self.commands: list[AgentCommand] = []
        self.has_listed_commands = asyncio.Event()
        self._options: list[AgentSetting] = []
        self._older: list[AgentSetting] = []

    @property
    def settings(self) -> dict[str, AgentSetting]:
        """By id, the model first. An agent may describe its mode or model in both the newer and the older way."""
        covered = {name for option in self._options for name in (option.id, option.category)}
        older = [setting for setting in self._older if setting.id not in covered]
        model_first = sorted([*older, *self._options], key=lambda setting: setting.category != "model")
        return {setting.id: setting for setting in model_first}

    @property
    def offer(self) -> AgentOptions:
        return AgentOptions(list(self.settings.values()), self.commands)

    def take_update(self, update: Any) -> None:
        match update:
            case {"sessionUpdate": "config_option_update"}:
                self.take_settings(update)
            case {"sessionUpdate": "current_mode_update", "currentModeId": str(mode)}:
                for setting in self.settings.values():
                    if setting.category == "mode" and setting.offers(mode):
                        self.set(setting.id, mode)
            case {"sessionUpdate": "available_commands_update"}:
                self._take_commands(update)

    def take_settings(self, message: Any) -> None:
        """A turn can do without a description that Oda cannot read."""
        try:
            described = messages.Settings.model_validate(message)
        except ValidationError:
            return
        if described.config_options is not None:
            lists = [option for option in described.config_options if option.options]
            self._options = list(map(_setting_of, lists[:MOST_SETTINGS]))
        if older := list(_older_settings_in(described)):
            self._older = older

    def set(self, setting_id: str, value: str) -> None:
        for settings in (self._options, self._older):
            for place, setting in enumerate(settings):
                if setting.id == setting_id:
                    settings[place] = replace(setting, value=value)

    def request_to_set(self, setting_id: str, value: str) -> tuple[str, dict[str, str]]:
        """Its method and parameters."""
        if any(option.id == setting_id for option in self._options):
            return "session/set_config_option", {"configId": setting_id, "value": value}
        if setting_id == OLDER_MODE.id:
            return "session/set_mode", {"modeId": value}
        return "session/set_model", {"modelId": value}

    def _take_commands(self, update: Any) -> None:
        with suppress(ValidationError):
            listed = messages.Commands.model_validate(update).available_commands[:MOST_LISTED]
            self.commands = [_command_of(command) for command in listed if command.name not in SIGN_IN_COMMANDS]
            self.has_listed_commands.set()


def _setting_of(option: messages.Setting) -> AgentSetting:
    return AgentSetting(
        id=storable(option.id),
        name=_short(option.name),
        category=option.category or "",
        value=str(option.current_value),
        labels=_labels_of(option.options),
    )


def _older_settings_in(described: messages.Settings) -> Iterator[AgentSetting]:
    if models := described.models:
        yield replace(OLDER_MODEL, value=models.current_model_id, labels=_labels_of(models.available_models))
    if modes := described.modes:
        yield replace(OLDER_MODE, value=modes.current_mode_id, labels=_labels_of(modes.available_modes))


def _labels_of(values: Sequence[messages.Value]) -> list[list[str]]:
    ungrouped = [member for value in values for member in value.options or [value]]
    return [[storable(one.value), _short(one.name or one.value)] for one in ungrouped[:MOST_LISTED] if one.value]


def _command_of(command: messages.Command) -> AgentCommand:
    hint = command.input.hint if command.input else ""
    return AgentCommand(_short(command.name), _short(command.description), _short(hint))


def _short(text: str) -> str:
    return storable(text[:LABEL_CHARACTERS])
