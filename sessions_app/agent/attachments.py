"""What the model is given for an attached file."""

from pydantic_ai.messages import BinaryContent, UserContent

from review_app.errors import Refusal
from sessions_app.models import Attachment
from sessions_app.tools import read_pdf
from sessions_app.tools.truncation import head_and_tail


def content_of(attached: dict[str, str]) -> list[UserContent]:
    label = f'[Attached: "{attached["name"]}"]'
    try:
        attachment = Attachment.objects.get(pk=attached["id"])
        with attachment.file.open("rb") as file:
            data = file.read()
        return [label, _readable(attachment, data)]
    except (Attachment.DoesNotExist, OSError):
        return [f"{label} It is no longer stored."]
    except (UnicodeDecodeError, Refusal):
        return [f"{label} It is not UTF-8 text, a picture or a readable PDF, so it cannot be shown."]


def _readable(attachment: Attachment, data: bytes) -> UserContent:
    if attachment.is_image:
        return BinaryContent(data, media_type=attachment.media_type)
    text = read_pdf.text_of(data) if attachment.media_type == "application/pdf" else data.decode("utf-8-sig")
    return head_and_tail(text) if text.strip() else "(It holds no text.)"
