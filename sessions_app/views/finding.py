"""Finding a chat: the search dialog, and the list of them all."""

from datetime import timedelta
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET

from sessions_app.history import people, stale
from sessions_app.pages import sidebar
from sessions_app.views.access import chat_for, user_of
from sessions_app.views.pages import page
from sessions_app.views.responses import number_in
from sessions_app.views.review import editors

CHATS_A_PAGE = 100
FIRST_HITS = 20
MORE_HITS = 100
MOST_HITS = 5000
DAYS_IN_PERIOD = {"day": 1, "week": 7, "month": 31, "year": 366}


@require_GET
def search(request: HttpRequest) -> HttpResponse:
    """With `workspaces` it gives that filter's choices instead, which the dialog asks for as it opens."""
    user = user_of(request)
    labels = sidebar.workspace_labels(user.pk)
    if "workspaces" in request.GET:
        return _workspace_choices(request, labels)
    query = request.GET.get("q", "")
    only = _in_workspace(request) & _in_period(request)
    limit = min(number_in(request, "limit") or FIRST_HITS, MOST_HITS)
    hits = people.search(user, query, limit + 1, only)
    context = {
        "query": query,
        "hits": [(hit, labels.get(hit.chat.workspace_id or 0, "")) for hit in hits[:limit]],
        "is_cut": len(hits) > limit,
        "next_limit": limit + MORE_HITS if limit < MOST_HITS else None,
        "is_filtered": bool(only),
        "stale_chats": stale.among(user.chats.all()).count(),
    }
    return render(request, "sidebar/hits.html", context)


def _workspace_choices(request: HttpRequest, labels: dict[int, str]) -> HttpResponse:
    choices = sorted(labels.items(), key=lambda choice: choice[1].casefold())
    if sidebar.own_chats(user_of(request).pk).filter(workspace=None).exists():
        choices.append((0, sidebar.NO_WORKSPACE))
    workspaces = [(str(pk), label) for pk, label in choices]
    return render(request, "sidebar/search_workspaces.html", {"workspaces": workspaces})


def _in_workspace(request: HttpRequest) -> Q:
    if not request.GET.get("workspace"):
        return Q()
    return Q(workspace=number_in(request, "workspace") or None)


def _in_period(request: HttpRequest) -> Q:
    """By when a chat was last used."""
    period = request.GET.get("period", "")
    if period == "older":
        return Q(updated__lt=timezone.now() - timedelta(days=DAYS_IN_PERIOD["month"]))
    if period in DAYS_IN_PERIOD:
        return Q(updated__gte=timezone.now() - timedelta(days=DAYS_IN_PERIOD[period]))
    return Q()


@require_GET
def all_chats(request: HttpRequest) -> HttpResponse:
    """`workspace` narrows the list to one, or with 0 to the chats that have none."""
    user = user_of(request)
    labels = sidebar.workspace_labels(user.pk)
    archived = "archived" in request.GET
    chats = sidebar.own_chats(user.pk).filter(archived=archived)
    only_in = ""
    if "workspace" in request.GET:
        workspace_id = number_in(request, "workspace")
        if workspace_id and workspace_id not in labels:
            raise Http404
        chats = chats.filter(workspace=workspace_id or None)
        only_in = labels.get(workspace_id, sidebar.NO_WORKSPACE)
    listed = Paginator(chats, CHATS_A_PAGE).get_page(request.GET.get("page"))
    rows = [(chat, labels.get(chat.workspace_id or 0, "")) for chat in listed]
    return page(request, "all_chats.html", {"chats": listed, "rows": rows, "archived": archived, "only_in": only_in})


@require_GET
def menu(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    return render(request, "sidebar/menu.html", {"chat": chat_for(request, chat_id)} | editors.menu_context(request))
