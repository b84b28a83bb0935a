from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from sessions_app.actions.conversation.export import as_json
from sessions_app.actions.conversation.transcript import as_markdown
from sessions_app.views.access import chat_for

NAME_CHARACTERS = 60


@require_GET
def export(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    name = slugify(chat.title, allow_unicode=True)[:NAME_CHARACTERS] or "chat"
    if "json" in request.GET:
        return _download(as_json(chat), "application/json", f"{name}.json")
    return _download(as_markdown(chat), "text/markdown; charset=utf-8", f"{name}.md")


def _download(text: str, media_type: str, file_name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=file_name)
    return HttpResponse(text, content_type=media_type, headers={"Content-Disposition": disposition})
