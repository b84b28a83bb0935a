"""A workspace's settings page."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions.setup import hooks, moving, safety_copies, workspace_settings
from sessions_app.models import Account, Workspace
from sessions_app.models.rules import RuleKind
from sessions_app.sandbox import credentials, environment, unproved
from sessions_app.sandbox.network import listed
from sessions_app.views.access import workspace_for
from sessions_app.views.hooks import listing
from sessions_app.views.pages import page
from sessions_app.views.responses import go_to

TEMPLATE = "workspaces/settings.html"


@require_GET
def show(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    listed_hooks = listing(workspace, hooks.in_folder(workspace), reverse("trust_hooks", args=[workspace.pk]))
    return page(request, TEMPLATE, _context(workspace) | {"hooks": listed_hooks})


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
    kinds = {rule.kind for rule in unwanted}
    if RuleKind.NO_COPY in kinds:
        return _copies(request, workspace)
    if kinds & {RuleKind.HOST, RuleKind.UNPROVED}:
        return _network(request, workspace)
    if RuleKind.CREDENTIAL in kinds:
        return _credentials(request, workspace)
    return _section(request, workspace, "rules")


@require_POST
def change_network(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    if "host" in request.POST:
        workspace_settings.allow_host(workspace, request.POST["host"])
    elif "unlist_everywhere" in request.POST:
        workspace_settings.unlist_everywhere(workspace, request.POST["unlist_everywhere"])
    elif "unlist_remote" in request.POST:
        workspace_settings.unlist_remote(workspace, request.POST["unlist_remote"])
    elif "accept_sandbox" in request.POST:
        workspace_settings.accept_sandbox(workspace)
    else:
        workspace_settings.open_network(workspace, "open" in request.POST)
    return _network(request, workspace)


@require_POST
def allow_credential(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    workspace_settings.allow_credential(workspace, request.POST.get("path", ""))
    return _credentials(request, workspace)


def _network(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    return render(request, "workspaces/network.html", _context(workspace))


def _credentials(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    return render(request, "workspaces/credentials.html", _context(workspace))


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
    return render(request, "workspaces/safety_copies.html", _context(workspace))


def _section(request: HttpRequest, workspace: Workspace, name: str) -> HttpResponse:
    return render(request, f"{TEMPLATE}#{name}", _context(workspace))


def _context(workspace: Workspace) -> dict[str, object]:
    account = Account.of(workspace.owner)
    with_values = sorted(name for name, value in workspace.variables.items() if value is not None)
    passed = workspace.variables.keys() - with_values
    allowed_credentials = workspace.values_of(RuleKind.CREDENTIAL)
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
        "network_rules": [rule for rule in workspace.rules if rule.kind in (RuleKind.HOST, RuleKind.UNPROVED)],
        "documentation_hosts": listed.DOCUMENTATION,
        "unproved": lambda: unproved.in_words(unproved.not_accepted(workspace)),
        "credential_rules": [rule for rule in workspace.rules if rule.kind == RuleKind.CREDENTIAL],
        "credentials": lambda: [path for path in credentials.find() if str(path) not in allowed_credentials],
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
