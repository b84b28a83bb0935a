"""Sends requests to the API, which loads with the first of them, and words Django's own refusals as the API's."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from sessions_app.api.problems import problem

PREFIX = "/api/v1/"


def middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def respond(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(PREFIX):
            return get_response(request)
        request.urlconf = "oda_site.api_urls"  # type: ignore[attr-defined]
        response = get_response(request)
        if response.status_code >= 400 and response["Content-Type"] != "application/json":
            response.content = problem(response.status_code).content
            response["Content-Type"] = "application/json"
            response["Content-Length"] = len(response.content)
        return response

    return respond
