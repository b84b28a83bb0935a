"""Reads a large form in little memory. Python's own decoder makes an object for each escape in a field."""

import re
from collections.abc import Callable
from urllib.parse import unquote_to_bytes

from django.conf import settings
from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, QueryDict

LARGE_BYTES = 64 * 1024
# The two bytes more keep a piece from ending inside an escape such as %E4.
PIECE = re.compile(rb".{1,4096}[^%]{0,2}", re.DOTALL)
View = Callable[[HttpRequest], HttpResponse]


def middleware(get_response: View) -> View:
    def read_form_first(request: HttpRequest) -> HttpResponse:
        is_form = request.method == "POST" and request.content_type == "application/x-www-form-urlencoded"
        if is_form and len(request.body) > LARGE_BYTES:
            request.POST = parse(request.body)  # type: ignore[assignment]
        return get_response(request)

    return read_form_first


def parse(body: bytes) -> QueryDict:
    if body.count(b"&") >= settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:
        raise TooManyFieldsSent
    form = QueryDict(mutable=True)
    for field in filter(None, body.split(b"&")):
        name, _, value = field.partition(b"=")
        form.appendlist(_decoded(name), _decoded(value))
    return form


def _decoded(escaped: bytes) -> str:
    pieces = [unquote_to_bytes(piece[0].replace(b"+", b" ")) for piece in PIECE.finditer(escaped)]
    return b"".join(pieces).decode(errors="replace")
