"""The part of the `/` menu that comes from the project, and from another agent."""

from dataclasses import asdict
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_GET

from sessions_app.actions.conversation import agent_settings
from sessions_app.sandbox.policy import chat_access
from sessions_app.tools.conventions.commands import list_commands
from sessions_app.views.access import account_of, chat_for


@require_GET
def listed(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    by_name = {command.name: asdict(command) for command in list_commands(chat_access(chat), account_of(request))}
    if menu := agent_settings.menu_of(chat):
        by_name |= {command.name: asdict(command) for command in menu.offer.commands}
    return JsonResponse({"commands": list(by_name.values())})
