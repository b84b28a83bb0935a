"""The settings page: preferences for everyone, and models and MCP servers for trusted accounts."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from review_app.errors import Refusal
from sessions_app.actions import connections, runtime
from sessions_app.agent import choices
from sessions_app.models import Account, McpServer
from sessions_app.views.access import account_of, require_trusted, user_of
from sessions_app.views.forms import LanguageModelForm, McpServerForm
from sessions_app.views.pages import page
from sessions_app.views.responses import go_to

FORMS: dict[str, Any] = {"models": LanguageModelForm, "servers": McpServerForm}


@require_GET
def overview(request: HttpRequest) -> HttpResponse:
    context = {
        "models": choices.available(),
        "servers": McpServer.objects.order_by("name"),
        "workspaces": user_of(request).workspaces.order_by("path"),
        "text_sizes": list(Account.TextSize),
    }
    return page(request, "settings/overview.html", context)


@require_POST
def text_size(request: HttpRequest) -> HttpResponse:
    if request.POST.get("size") not in Account.TextSize.values:
        raise Refusal("Pick one of the text sizes.")
    Account.objects.filter(pk=account_of(request).pk).update(text_size=request.POST["size"])
    return go_to(request, reverse("settings"))


def _form(request: HttpRequest, kind: str, pk: int | None) -> Any:
    require_trusted(request)
    if kind not in FORMS:
        raise Http404
    instance = get_object_or_404(FORMS[kind].Meta.model, pk=pk) if pk else None
    return FORMS[kind](request.POST if request.method == "POST" else None, instance=instance)


def _valid(form: Any) -> Any:
    """A refusal leaves the dialog as it is, so a typed key is not lost."""
    if not form.is_valid():
        raise Refusal(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form


@require_http_methods(["GET", "POST"])
def service(request: HttpRequest, kind: str, pk: int | None = None) -> HttpResponse:
    form = _form(request, kind, pk)
    if request.method == "GET":
        presets = {provider: vars(preset) for provider, preset in choices.PRESETS.items()}
        return render(request, "settings/service.html", {"form": form, "kind": kind, "presets": presets})
    _valid(form).save()
    return go_to(request, request.htmx.current_url_abs_path or reverse("settings"))  # type: ignore[attr-defined]


@require_POST
def try_service(request: HttpRequest, kind: str, pk: int | None = None) -> HttpResponse:
    typed = _valid(_form(request, kind, pk)).save(commit=False)
    outcome = runtime.wait_for(connections.test(typed, account_of(request)))
    return render(request, "settings/service.html#tested", {"outcome": outcome})


@require_POST
def delete_service(request: HttpRequest, kind: str, pk: int) -> HttpResponse:
    _form(request, kind, pk).instance.delete()
    return go_to(request, reverse("settings"))
