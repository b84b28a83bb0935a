"""A workspace's settings page."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions.setup import moving, safety_copies, workspace_settings
from sessions_app.models import Workspace
from sessions_app.models.rules import RuleKind
from sessions_app.sandbox import environment
from sessions_app.views.access import account_of, workspace_for
from sessions_app.views.pages import page
from sessions_app.views.responses import go_to

TEMPLATE = "workspaces/settings.html"


@require_GET
def show(request: HttpRequest, workspace_id: int) -> HttpResponse:
    return page(request, TEMPLATE, _context(request, workspace_for(request, workspace_id)))


@require_POST
def set_variable(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    workspace_settings.set_variable(workspace, request.POST.get("name", "").strip(), request.POST.get("value", ""))
    return _section(request, workspace, "variables")


@require_POST
def switch_variable(request: HttpRequest, workspace_id: int) -> HttpResponse:
    """Passes the variable on, or else takes it off the workspace's list."""
    workspace = workspace_for(request, workspace_id)
    name = request.POST.get("name", "")
    if "passed" in request.POST:
        workspace_settings.pass_variable(workspace, name)
    else:
        workspace_settings.remove_variable(workspace, name)
    return _section(request, workspace, "variables")


@require_POST
def add_folder(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    workspace_settings.add_writable_folder(workspace, request.POST.get("path", ""))
    return _section(request, workspace, "rules")


@require_POST
def remove_rule(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    unwanted = [rule for rule in workspace.rules if rule.key == request.POST.get("rule")]
    for rule in unwanted:
        workspace_settings.remove_rule(workspace, rule)
    is_about_copies = any(rule.kind == RuleKind.NO_COPY for rule in unwanted)
    return _copies(request, workspace) if is_about_copies else _section(request, workspace, "rules")


@require_POST
def choose_copies(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    safety_copies.choose(workspace, request.POST.get("path", ""), wants_copies="wanted" in request.POST)
    return _copies(request, workspace)


@require_POST
def allow_without_copy(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    offered = [rule for _, rule in safety_copies.overview(workspace).read_only]
    workspace.add_rules([rule for rule in offered if rule.key == request.POST.get("rule")])
    return _copies(request, workspace)


def _copies(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    return render(request, "workspaces/safety_copies.html", _context(request, workspace))


def _section(request: HttpRequest, workspace: Workspace, name: str) -> HttpResponse:
    return render(request, f"{TEMPLATE}#{name}", _context(request, workspace))


def _context(request: HttpRequest, workspace: Workspace) -> dict[str, object]:
    account = account_of(request)
    with_values = sorted(name for name, value in workspace.variables.items() if value is not None)
    passed = workspace.variables.keys() - with_values
    reasons = dict.fromkeys(passed, "")
    if account.is_trusted:
        reasons |= environment.held_back()
    return {
        "account": account,
        "workspace": workspace,
        "with_values": with_values,
        "passed": passed,
        "held_back": [(name, reasons[name]) for name in sorted(reasons) if name not in with_values],
        "folders": [rule for rule in workspace.rules if rule.kind == RuleKind.FOLDER],
        "other_rules": [rule for rule in workspace.rules if rule.kind in (RuleKind.MCP_TOOL, RuleKind.COMMAND)],
        "copy_rules": [rule for rule in workspace.rules if rule.kind == RuleKind.NO_COPY],
        "copies": partial(safety_copies.overview, workspace),
    }


@require_POST
def record_commands(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    workspace_settings.record_commands(workspace, "on" in request.POST)
    return render(request, "workspaces/recording.html#outcome", {"workspace": workspace})


@require_POST
def move(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    moving.point_at(workspace, request.POST.get("path", ""))
    return go_to(request, reverse("workspace_settings", args=[workspace.pk]))
