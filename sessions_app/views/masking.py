"""Masks secrets in every answer to a reviewer, and in the admin site, so that no view can forget to."""

from functools import partial

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from review_app.masking import mask_formats
from sessions_app.models import Session
from sessions_app.pages import masked
from sessions_app.sandbox.secrets import mask_for_others

CHAT_TO_MASK = "oda.chat_to_mask"


def mask_secrets_of(chat: Session, request: HttpRequest) -> None:
    """Notes that the answer to this request shows the chat to someone other than its owner."""
    request.META[CHAT_TO_MASK] = chat


class MaskingMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        chat = request.META.get(CHAT_TO_MASK)
        is_admin_site = request.resolver_match is not None and request.resolver_match.namespace == "admin"
        kind = response.get("Content-Type", "")
        if not (chat or is_admin_site) or kind.startswith(("image/", "application/pdf")):
            return response
        mask = mask_for_others(chat) if chat else mask_formats
        if isinstance(response, FileResponse):
            content = masked.in_bytes(response.getvalue(), mask)
            response.streaming_content = [content]
            response["Content-Length"] = len(content)
        elif isinstance(response, HttpResponse):
            response.content = masked.in_bytes(response.content, partial(masked.in_html, mask=mask))
        return response
