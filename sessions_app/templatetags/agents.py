from django import template

from sessions_app.agents.choices import Choice
from sessions_app.models import Session
from sessions_app.models.other_agents import AgentMenu

register = template.Library()


@register.simple_tag
def agent_menu(chat: Session, agent: Choice) -> AgentMenu:
    return AgentMenu.of(chat, agent.model.name)
