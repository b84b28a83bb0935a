"""What the message box fetches and uploads."""

from uuid import UUID

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from sessions_app.actions.conversation import attachments, comments
from sessions_app.sandbox.policy import chat_access
from sessions_app.tools.search.completion import suggest_files
from sessions_app.views.access import attachment_for, chat_for, open_to_reviewers, user_of
from sessions_app.views.responses import done


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    file = request.FILES.get("file")
    if file is None:
        raise Refusal("No file arrived. Attach it again.")
    return JsonResponse(attachments.store(user_of(request), file).reference)


@open_to_reviewers
@require_GET
def attachment(request: HttpRequest, attachment_id: UUID) -> FileResponse:
    found = attachment_for(request, attachment_id)
    try:
        file = found.file.open("rb")
    except FileNotFoundError:
        raise Http404 from None
    response = FileResponse(file, content_type=found.media_type, filename=found.name, as_attachment=not found.is_image)
    response["Cache-Control"] = "private, max-age=31536000, immutable"
    return response


@require_GET
def file_names(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    names = []
    if chat.workspace_id:
        names = suggest_files(chat_access(chat), request.GET.get("q", ""))
    return JsonResponse({"names": names})


@require_POST
def remove_comment(request: HttpRequest, chat_id: UUID, comment_id: int) -> HttpResponse:
    comments.remove(chat_for(request, chat_id), comment_id)
    return done()
