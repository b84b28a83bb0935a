"""What the model is given for an attached file."""

from pydantic_ai.messages import BinaryContent, UserContent

from sessions_app.models import Attachment
from sessions_app.models.payloads import Attached
from sessions_app.tools.documents import reading


def content_of(attached: Attached) -> list[UserContent]:
    label = f'[Attached: "{attached["name"]}"]'
    try:
        attachment = Attachment.objects.get(pk=attached["id"])
        content = _content(attachment)
    except (Attachment.DoesNotExist, OSError):
        return [f"{label} It is no longer stored."]
    if attachment.is_partial:
        label += f" You get {attachment.summary}."
    return [label, *content]


def _content(attachment: Attachment) -> list[UserContent]:
    if attachment.is_image:
        with attachment.file.open("rb") as file:
            return [BinaryContent(file.read(), media_type=attachment.media_type)]
    if not attachment.summary:  # Older releases did not read a file when it was attached.
        with attachment.file.open("rb") as file:
            reading.keep(attachment, reading.read(file, attachment.name, attachment.media_type))
    content: list[UserContent] = []
    for part in attachment.parts.order_by("pk"):
        content.append(part.text)
        if part.media_type:
            content.append(BinaryContent(bytes(part.picture), media_type=part.media_type))
    return content
