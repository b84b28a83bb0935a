"""Connecting to a forge, in Settings."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from review_app.errors import Refusal
from sessions_app.actions.forges import connections
from sessions_app.models import ForgeConnection
from sessions_app.views.access import user_of
from sessions_app.views.responses import go_to, number_in, typed


@require_http_methods(["GET", "POST"])
def connect(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if request.method == "GET":
        context = {
            "kinds": ForgeConnection.Kind,
            "known": user.forges.filter(pk=number_in(request, "again")).first(),
            "has_gh": bool(connections.gh_token(user)),
        }
        return render(request, "pull_requests/connect.html", context)
    address = typed(request, "address")
    if "gh" not in request.POST:
        connections.connect(user, typed(request, "kind"), address, typed(request, "token"))
    elif token := connections.gh_token(user, address.strip() or "github.com"):
        connections.connect(user, ForgeConnection.Kind.GITHUB, address, token)
    else:
        raise Refusal("gh is not signed in at that address. Run gh auth login, or paste a token.")
    return go_to(request, reverse("settings"))


@require_POST
def disconnect(request: HttpRequest, connection_id: int) -> HttpResponse:
    connections.disconnect(get_object_or_404(user_of(request).forges, pk=connection_id))
    return go_to(request, reverse("settings"))
