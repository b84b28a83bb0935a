"""The scripted agent in a chat. Oda takes it for Codex by its name."""

import sys
from pathlib import Path

from django.urls import reverse

COMMAND = f"{sys.executable} -IS {Path(__file__).with_name('acp_agent.py')} codex-acp"


def pick_scripted_agent(chat):
    from sessions_app.agents.choices import available

    chat.client.post(reverse("add_agent"), {"command": COMMAND})
    chat.post("set_model", model=available()[-1].key)
    return chat


def answer_to(chat, script):
    turn = chat.send(script)
    assert turn.state == "completed", turn.error
    return turn.last_answer()


def known_to_agent(chat, state):
    """All the prompts in the conversation that had the chat's last turn."""
    conversation = chat.session.agent_conversations.filter(is_fork=False).latest("told_through")
    return (state / conversation.name).read_text()
