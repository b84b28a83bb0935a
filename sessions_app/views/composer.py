"""What the message box fetches and uploads."""

import heapq
import time
from functools import lru_cache
from uuid import UUID

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET, require_POST

from review_app import recording
from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.actions import attachments, comments
from sessions_app.models import Attachment
from sessions_app.sandbox.policy import chat_access
from sessions_app.views.access import chat_for, user_of
from sessions_app.views.responses import done

SUGGESTIONS = 12
NAMES_FRESH_SECONDS = 15


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    file = request.FILES.get("file")
    if file is None:
        raise Refusal("No file arrived. Attach it again.")
    return JsonResponse(attachments.store(user_of(request), file).reference)


@require_GET
def attachment(request: HttpRequest, attachment_id: UUID) -> FileResponse:
    found = get_object_or_404(Attachment, pk=attachment_id, owner=user_of(request))
    try:
        file = found.file.open("rb")
    except FileNotFoundError:
        raise Http404 from None
    response = FileResponse(file, content_type=found.media_type, filename=found.name, as_attachment=not found.is_image)
    response["Cache-Control"] = "private, max-age=31536000, immutable"
    return response


@require_GET
def file_names(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat, typed = chat_for(request, chat_id), request.GET.get("q", "").casefold()
    names = _names(chat_access(chat), int(time.monotonic() / NAMES_FRESH_SECONDS)) if chat.workspace_id else []

    def rank(match: tuple[str, str]) -> tuple[bool, bool, int]:
        own_name = match[0].rpartition("/")[2]
        return not own_name.startswith(typed), typed not in own_name, len(match[0])

    best = heapq.nsmallest(SUGGESTIONS, [pair for pair in names if typed in pair[0]], rank)
    return JsonResponse({"names": [name for _, name in best]})


@lru_cache(maxsize=8)
def _names(access: Access, period: int) -> list[tuple[str, str]]:
    """`period` only makes the cached list expire."""
    return [(name.casefold(), name) for name in recording.list_names(access)]


@require_POST
def remove_comment(request: HttpRequest, chat_id: UUID, comment_id: int) -> HttpResponse:
    comments.remove(chat_for(request, chat_id), comment_id)
    return done()
