"""Finding a chat: the search dialog, and the list of them all."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from sessions_app.history import people
from sessions_app.live import sidebar
from sessions_app.views.access import chat_for, user_of
from sessions_app.views.pages import page

CHATS_A_PAGE = 100


@require_GET
def search(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "")
    return render(request, "sidebar/hits.html", {"query": query, "hits": people.search(user_of(request), query)})


@require_GET
def all_chats(request: HttpRequest) -> HttpResponse:
    archived = "archived" in request.GET
    chats = sidebar.own_chats(user_of(request).pk).filter(archived=archived).select_related("workspace")
    listed = Paginator(chats, CHATS_A_PAGE).get_page(request.GET.get("page"))
    return page(request, "all_chats.html", {"chats": listed, "archived": archived})


@require_GET
def menu(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    return render(request, "sidebar/menu.html", {"chat": chat_for(request, chat_id)})
