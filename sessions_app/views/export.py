from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from sessions_app.actions import export as exporting
from sessions_app.views.access import chat_for


@require_GET
def export(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    text, media_type, ending = (
        (exporting.as_json(chat), "application/json", "json")
        if "json" in request.GET
        else (exporting.as_markdown(chat), "text/markdown; charset=utf-8", "md")
    )
    name = f"{slugify(chat.title, allow_unicode=True)[:60] or 'chat'}.{ending}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, content_type=media_type, headers=headers)
