"""The settings page: preferences for everyone, and models and MCP servers for trusted accounts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from review_app.fields import storable
from sessions_app.actions.setup import mcp_servers, safety_copies
from sessions_app.agents import choices
from sessions_app.agents.llm import learned_limits
from sessions_app.models import Account
from sessions_app.views.access import account_of, user_of
from sessions_app.views.pages import page
from sessions_app.views.responses import go_to, typed

INSTRUCTION_CHARACTERS = 10_000


@require_GET
def overview(request: HttpRequest) -> HttpResponse:
    context = {
        "models": [(choice, learned_limits.of(choice.model)) for choice in choices.available()],
        "servers": mcp_servers.listed_for(user_of(request)),
        "workspaces": [(each, safety_copies.used_by(each)) for each in user_of(request).workspaces.order_by("path")],
        "text_sizes": list(Account.TextSize),
    }
    return page(request, "settings/overview.html", context)


@require_POST
def text_size(request: HttpRequest) -> HttpResponse:
    if request.POST.get("size") not in Account.TextSize.values:
        raise Refusal("Pick one of the text sizes.")
    Account.objects.filter(pk=account_of(request).pk).update(text_size=request.POST["size"])
    return go_to(request, reverse("settings"))


@require_POST
def save_instructions(request: HttpRequest) -> HttpResponse:
    text = storable(typed(request, "instructions")).strip()
    if len(text) > INSTRUCTION_CHARACTERS:
        raise Refusal(
            f"The instructions have {len(text):,} characters, and every request to the model carries them. "
            f"Shorten them to {INSTRUCTION_CHARACTERS:,}."
        )
    Account.objects.filter(pk=account_of(request).pk).update(instructions=text)
    return render(request, "settings/instructions.html#saved")
