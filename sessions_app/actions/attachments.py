"""Files that people attach to their messages."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from io import BytesIO
from typing import Any

from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app.actions import limits
from sessions_app.models import Attachment, Entry, Session
from sessions_app.tools import pictures

UNSENT_FOR = timedelta(days=30)


def store(owner: User, upload: UploadedFile) -> Attachment:
    name = upload.name or "file"
    if (upload.size or 0) > limits.ATTACHMENT_BYTES:
        raise Refusal(f"{name} is larger than 32 MiB. Put it in the workspace, and name it in your message.")
    content = upload.read()
    try:
        kind, content = pictures.encode(pictures.open_picture(BytesIO(content), name))
        media_type = f"image/{kind}"
    except Refusal:
        media_type = "application/pdf" if content.startswith(b"%PDF-") else "application/octet-stream"
    attachment = Attachment(owner=owner, name=name, media_type=media_type)
    attachment.file.save(str(attachment.pk), ContentFile(content))
    return attachment


def stored(owner: User, ids: Sequence[str]) -> list[Attachment]:
    """Those that still exist, in the order given."""
    found = {str(attachment.pk): attachment for attachment in Attachment.objects.filter(owner=owner, pk__in=ids)}
    return [found[pk] for pk in ids if pk in found and found[pk].file.storage.exists(found[pk].file.name)]


def only_in(chats: Sequence[Session]) -> QuerySet[Attachment]:
    links = Attachment.chats.through.objects
    elsewhere = links.filter(attachment__chats__in=chats).exclude(session__in=chats).values("attachment")
    return Attachment.objects.filter(chats__in=chats).exclude(pk__in=elsewhere).distinct()


def discard(attachments: Iterable[Attachment]) -> None:
    for attachment in attachments:
        attachment.file.delete(save=False)
        attachment.delete()


def discard_unsent() -> None:
    discard(Attachment.objects.filter(chats=None, created__lt=timezone.now() - UNSENT_FOR))


def returnable(prompt: Entry) -> dict[str, Any]:
    """A prompt as it goes back into the message box, with a count of the files that cannot."""
    attached = prompt.data["attachments"]
    kept = stored(prompt.session.owner, [reference["id"] for reference in attached])
    return {"text": prompt.text, "attachments": [file.reference for file in kept], "lost": len(attached) - len(kept)}
