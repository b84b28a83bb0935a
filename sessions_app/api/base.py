"""What all routes share: the token, and the form of a refusal."""

from collections.abc import Callable
from typing import Any, cast

from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.security import HttpBearer
from pydantic import BaseModel

from review_app.errors import Code, Refusal
from sessions_app import outages
from sessions_app.actions.setup import api_tokens
from sessions_app.api.idempotency import idempotent
from sessions_app.api.problems import problem
from sessions_app.models import ApiToken
from sessions_app.views.responses import REFUSED

Route = Callable[..., Any]
NO_TOKEN = "The token is missing, wrong or expired. Make one in Settings, and send it as Authorization: Bearer TOKEN."
STATUSES = {Code.DENIED: 403, Code.CONFLICT: 409}


class Problem(BaseModel):
    code: str
    message: str


PROBLEM = {"description": "A refusal", "content": {"application/json": {"schema": Problem.model_json_schema()}}}


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        found = api_tokens.find(token)
        if found:
            # So the pages' rules of access apply, and to the token's account whatever cookie came along.
            request.user = found.owner
        return found


api = NinjaAPI(title="Oda", version="1", auth=Token(), docs_url=None)


def token_of(request: HttpRequest) -> ApiToken:
    return cast(ApiToken, vars(request)["auth"])


def get(path: str, response: type[BaseModel] | str) -> Callable[[Route], Route]:
    """Registers a route that gives an object of this schema, or makes its own response of this media type."""
    responses: dict[int | str, Any] = {"4XX": PROBLEM}
    if isinstance(response, str):
        return api.get(path, openapi_extra={"responses": responses | {200: {"content": {response: {}}}}})
    return api.get(path, response=response, openapi_extra={"responses": responses})


def post(path: str, response: type[BaseModel], status: int = 200, **described: Any) -> Callable[[Route], Route]:
    """Registers a route that an Idempotency-Key makes safe to repeat."""
    key = {"in": "header", "name": "Idempotency-Key", "schema": {"type": "string"}}
    described |= {"responses": {"4XX": PROBLEM}, "parameters": [key]}
    return lambda route: api.post(path, response={status: response}, openapi_extra=described)(idempotent(route))


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    code = "refused" if refusal.code == Code.OTHER else refusal.code
    return problem(STATUSES.get(refusal.code, REFUSED), str(refusal), code)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return problem(REFUSED, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors), "invalid")


@api.exception_handler(HttpError)
def _unreadable_or_unauthorized(request: HttpRequest, error: HttpError) -> HttpResponse:
    if error.status_code != 401:
        return problem(error.status_code, "The body is not valid JSON in UTF-8.")
    response = problem(401, NO_TOKEN)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(Http404)
@api.exception_handler(Exception)
def _outage(request: HttpRequest, error: Exception) -> HttpResponse:
    """Names an outage. Django answers anything else, and logs it if it is a bug."""
    if outage := outages.behind(error):
        return problem(503, outage.value)
    raise error
