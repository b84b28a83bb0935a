"""Opens a file or a checkout in the person's editor, by a link that their browser hands to it."""

import os
from typing import NamedTuple
from urllib.parse import quote
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from review_app.access import Denied
from review_app.errors import Refusal
from sessions_app.views.responses import number_in
from sessions_app.views.review.previews import is_on_this_computer, requested_file

# An editor belongs to a computer, so the choice is the browser's and not the account's.
COOKIE = "oda_editor"
COOKIE_SECONDS = 400 * 24 * 3600


class Editor(NamedTuple):
    name: str
    opens: str = "file"
    at_line: str = ":{}:1"


JETBRAINS = ("open?file=", "&line={}")
BY_SCHEME = {
    "vscode": Editor("VS Code"),
    "cursor": Editor("Cursor"),
    "zed": Editor("Zed"),
    "idea": Editor("IntelliJ IDEA", *JETBRAINS),
    "pycharm": Editor("PyCharm", *JETBRAINS),
    "webstorm": Editor("WebStorm", *JETBRAINS),
    "phpstorm": Editor("PhpStorm", *JETBRAINS),
    "goland": Editor("GoLand", *JETBRAINS),
}


def menu_context(request: HttpRequest) -> dict[str, object]:
    return {"has_editor": is_on_this_computer(request), "editor": BY_SCHEME.get(request.COOKIES.get(COOKIE, ""))}


@require_POST
def open_in_editor(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """Without a path it opens the checkout. Until an editor has been chosen, it asks for one."""
    access, path = requested_file(request, chat_id)
    if not is_on_this_computer(request):
        raise Refusal("The files are on Oda's server, where an editor on your computer cannot open them.")
    if not access.may_read(path):
        raise Denied(access.mode)
    if not path.exists():
        raise Refusal("That file is no longer there.")
    scheme = request.POST.get("editor", request.COOKIES.get(COOKIE, ""))
    editor = BY_SCHEME.get(scheme)
    if editor is None:
        return render(request, "review/editors.html", {"editors": BY_SCHEME})
    link = f"{scheme}://{editor.opens}{quote(os.fsencode(path))}"
    if not path.is_dir():
        link += editor.at_line.format(number_in(request, "line") or 1)
    response = HttpResponse(status=204, headers={"HX-Redirect": link})
    # htmx counts no redirect as a success, and the menu would stay open, since this one does not leave the page.
    trigger_client_event(response, "htmx:afterRequest", {"successful": True})
    response.set_cookie(COOKIE, scheme, max_age=COOKIE_SECONDS, httponly=True, samesite="Lax")
    return response
