"""What makes a view a tab of the side panel."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from sessions_app.models import Session, Version
from sessions_app.views.access import chat_for, step_for, version_for
from sessions_app.views.responses import is_fragment

View = Callable[..., HttpResponse]


def tab(view: View) -> View:
    """The panel gets the fragment. A browser that asks for the address gets the chat, with the tab open."""

    @wraps(view)
    def respond(request: HttpRequest, **route: Any) -> HttpResponse:
        if not is_fragment(request):
            query = urlencode({"tab": request.get_full_path()}, safe="/")
            return redirect(f"{_page_behind(request, route).get_absolute_url()}?{query}")
        response = view(request, **route)
        # Anyone can write a link with `?tab=`, so the panel shows only what is marked as meant for it.
        response["Oda-Tab"] = "true"
        return response

    return respond


def _page_behind(request: HttpRequest, route: dict[str, Any]) -> Session | Version:
    if "step_id" in route:
        return step_for(request, route["step_id"]).turn.version
    if "number" in route:
        return version_for(request, route["chat_id"], route["number"])
    return chat_for(request, route["chat_id"])
