"""The few ways in which a view answers without a page."""

import sys
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from django_htmx.http import HttpResponseLocation

from review_app.errors import Refusal
from sessions_app import outages

REFUSED = 422


def is_fragment(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def done() -> HttpResponse:
    """The socket brings whatever changed."""
    return HttpResponse(status=204)


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseLocation(url, target="#main") if is_fragment(request) else redirect(url)


def typed(request: HttpRequest, name: str) -> str:
    """Browsers send a text area's line breaks as CRLF."""
    return request.POST.get(name, "").replace("\r\n", "\n")


def number_in(request: HttpRequest, name: str) -> int:
    """Zero when it is missing or not a number."""
    value = request.GET.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 10 else 0


def uuids(request: HttpRequest, name: str) -> list[UUID]:
    try:
        return [UUID(value) for value in request.POST.getlist(name) if value]
    except ValueError as error:
        raise BadRequest(f"{name} must be a UUID") from error


def request_token(request: HttpRequest) -> UUID | None:
    return next(iter(uuids(request, "token")), None)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answers a request that raised an exception, and names the outage behind it, if any."""
    outage = outages.behind(sys.exception())
    if outage is None:
        return defaults.server_error(request)
    if is_fragment(request):
        return HttpResponse(outage.value, status=503, content_type="text/plain; charset=utf-8")
    # Without the request, whose context might need the database.
    return HttpResponse(render_to_string("refusal.html", {"reason": outage.value}), status=503)


class RefusalMiddleware(MiddlewareMixin):
    """The one place where a Refusal becomes a response. The page shows its text beside the control that asked."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        if is_fragment(request):
            text = str(exception).encode(errors="backslashreplace")
            return HttpResponse(text, status=REFUSED, content_type="text/plain; charset=utf-8")
        return render(request, "refusal.html", {"reason": exception}, status=REFUSED)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # One address gives a page or a fragment, and Back must never show a cached fragment as the page.
        response.headers.setdefault("Cache-Control", "no-store")
        return response
