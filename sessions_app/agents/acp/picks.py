"""Keeps an agent's settings as the person picked them, and the chat's menu as the agent offers it."""

from dataclasses import replace

from django.utils import timezone

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.agents.acp.process import AgentProcess, Declined
from sessions_app.executors import in_database
from sessions_app.models import Session
from sessions_app.models.other_agents import MAIN_CATEGORIES, AgentMenu, AgentOptions
from sessions_app.record import announce

Values = dict[str, str]
"""By the id of their setting."""


class Picks:
    """Serves one turn."""

    def __init__(self, chat: Session, agent: AgentProcess) -> None:
        self._chat = chat
        self._agent = agent
        self._applied: Values = {}
        self._began_with: Values = {}

    async def apply(self) -> None:
        """Every turn, since an agent that reopens a conversation may go back to a mode that asks less."""
        menu = await in_database(AgentMenu.of, self._chat, self._agent.launch.command)
        self._applied = menu.picks
        try:
            for setting_id in sorted(menu.picks, key=self._depends_on_the_model):
                await self._set(setting_id, menu.picks[setting_id])
        finally:
            self._began_with = self._values()
            await self.save()

    async def save(self) -> None:
        """What the agent has changed by itself since `apply`, as when it leaves its plan mode, counts as picked."""
        if not self._agent.session_id:
            return
        values = self._values()
        changed = {key: value for key, value in values.items() if value != self._began_with.get(key, value)}
        await in_database(self._save, self._agent.controls.offer, changed)

    def _values(self) -> Values:
        return {setting.id: setting.value for setting in self._agent.controls.settings.values()}

    def _depends_on_the_model(self, setting_id: str) -> bool:
        setting = self._agent.controls.settings.get(setting_id)
        return setting is None or setting.category != "model"

    async def _set(self, setting_id: str, value: str) -> None:
        setting = self._agent.controls.settings.get(setting_id)
        if setting is None or setting.value == value:
            return
        remedy = f"Pick another in the message box, under {self._agent.name}'s settings."
        if setting.offers(value):
            try:
                await self._agent.set(setting_id, value)
            except Declined as refusal:
                raise Refusal(f'{setting.name} could not be set to "{value}". {remedy}\n{refusal}') from refusal
        elif setting.category in MAIN_CATEGORIES:
            raise Refusal(f'{self._agent.name} no longer offers the {setting.category} "{value}". {remedy}')

    def _save(self, offer: AgentOptions, changed: Values) -> None:
        with record.locked(self._chat):
            menu, _ = AgentMenu.objects.get_or_create(chat=self._chat, command=self._agent.launch.command)
            if not self._agent.controls.has_listed_commands.is_set():
                offer = replace(offer, commands=menu.offer.commands)
            # What the person picked during the turn stands.
            kept = {key: value for key, value in changed.items() if menu.picks.get(key) == self._applied.get(key)}
            if kept or menu.offer != offer:
                menu.offer = offer
                menu.picks |= kept
                menu.heard = timezone.now()
                menu.save()
                announce.changed(self._chat)
