"""Picking the model, mode and other settings that another agent offers. They hold from its next turn."""

from collections.abc import Mapping

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.agents import choices
from sessions_app.models import Session
from sessions_app.models.other_agents import AgentMenu
from sessions_app.record import announce


def menu_of(chat: Session) -> AgentMenu | None:
    """None for a chat with Oda's own agent."""
    choice = choices.pick_for(chat, choices.available_for(chat))
    if choice is None or not choice.is_agent:
        return None
    return AgentMenu.of(chat, choice.model.name)


def pick(chat: Session, values_by_field: Mapping[str, str]) -> None:
    with record.locked(chat):
        menu = menu_of(chat)
        settings = menu.settings if menu else []
        picked = [(setting, values_by_field[setting.field]) for setting in settings if setting.field in values_by_field]
        if not (menu and picked and all(setting.offers(value) for setting, value in picked)):
            raise Refusal("This chat's agent does not offer that. Pick from its list.")
        menu.picks |= {setting.id: value for setting, value in picked}
        menu.save()
        announce.changed(chat)
