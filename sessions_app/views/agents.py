"""Where trusted accounts set up other agents."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST

from sessions_app.actions.conversation import agent_settings
from sessions_app.actions.setup import language_models, workspace_settings
from sessions_app.agents import programs
from sessions_app.models import Account
from sessions_app.views.access import chat_for, require_trusted, user_of, workspace_for
from sessions_app.views.responses import done, go_to


@require_http_methods(["GET", "POST"])
def add(request: HttpRequest) -> HttpResponse:
    """With `use`, the person's new chats start with the agent."""
    require_trusted(request)
    if request.method == "GET":
        return render(request, "settings/models/agent.html", {"programs": programs.KNOWN})
    agent = language_models.add_agent(request.POST.get("command", ""))
    if "use" in request.GET:
        Account.objects.filter(pk=user_of(request).pk).update(last_model=agent.pk)
    return go_to(request, request.htmx.current_url_abs_path or reverse("settings"))  # type: ignore[attr-defined]


@require_POST
def trust_config(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    require_trusted(request)
    workspace_settings.trust_agent_config(workspace, "on" in request.POST)
    return HttpResponse(status=204)


@require_POST
def pick_setting(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    agent_settings.pick(chat_for(request, chat_id), request.POST.dict())
    return done()


urlpatterns = [
    path("chats/<uuid:chat_id>/agent-settings/", pick_setting, name="pick_agent_setting"),
    path("settings/agents/new/", add, name="add_agent"),
    path("workspaces/<int:workspace_id>/settings/trust-agent-config/", trust_config, name="trust_agent_config"),
]
