"""The answer to a request that raised an exception."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from sessions_app import outages
from sessions_app.views.responses import is_fragment


def server_error(request: HttpRequest) -> HttpResponse:
    outage = outages.behind(sys.exception())
    if outage is None:
        return defaults.server_error(request)
    if is_fragment(request):
        return HttpResponse(outage.value, status=503, content_type="text/plain; charset=utf-8")
    # Without the request, whose context might need the database.
    return HttpResponse(render_to_string("refusal.html", {"reason": outage.value}), status=503)
