"""Gives a project hooks, and trusts them as the person would."""

import json
import re

from sessions_app.models import Step


def settings_with(event, command, matcher="", **fields):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command} | fields]}]}}


def add_hook(folder, event, command, matcher="", **fields):
    path = folder / ".claude/settings.json"
    path.parent.mkdir(exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {"hooks": {}}
    settings["hooks"].setdefault(event, []).extend(settings_with(event, command, matcher, **fields)["hooks"][event])
    path.write_text(json.dumps(settings))


def offered_digests(chat):
    return " ".join(re.findall(r'name="trust"\s+value="(\w+)"', chat.get("chat_hooks")))


def add_trusted_hook(chat, event, command, matcher="", **fields):
    add_hook(chat.session.checkout, event, command, matcher, **fields)
    chat.post("chat_hooks", trust=offered_digests(chat))


def printing(**answer):
    return f"echo '{json.dumps(answer)}'"


def hook_steps():
    return list(Step.objects.filter(tool=Step.HOOK).order_by("pk"))
