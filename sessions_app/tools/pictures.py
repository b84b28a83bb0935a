"""Pictures for the model, in a format and size that every provider accepts."""

from dataclasses import dataclass
from io import BytesIO
from typing import IO, TYPE_CHECKING, Any

from django.core.files.base import ContentFile
from django.db import transaction

from review_app.errors import FileRefusal
from sessions_app.models import Attachment, Session
from sessions_app.tools.base import Card

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 2000
# Providers take 5 MB, counted after base64.
LARGEST_BYTES = 3_500_000
MOST_PIXELS = 80_000_000
# Pillow hands some other formats to outside programs.
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
JPEG_QUALITY = 85
LOW_JPEG_QUALITY = 50


@dataclass(frozen=True)
class Picture:
    id: str
    """Of its attachment."""
    name: str


@dataclass(frozen=True)
class DocumentCard(Card):
    """The card of a picture or a PDF that was read."""

    summary: str
    images: list[Picture]
    text: str = ""


def open_picture(file: IO[bytes], name: str) -> "Image":
    from PIL import Image, ImageOps

    too_large = FileRefusal("read", name, f"it has more than {MOST_PIXELS:,} pixels; scale it down first")
    try:
        image = Image.open(file, formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise too_large
        ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise FileRefusal("read", name, "not a whole PNG, JPEG, GIF, WebP, BMP or TIFF picture") from None
    return image


def attach(chat: Session, image: "Image", name: str) -> Attachment:
    media_type, content = encode(image)
    attachment = Attachment(owner_id=chat.owner_id, name=name, media_type=media_type)
    attachment.file.save(str(attachment.pk), ContentFile(content), save=False)
    with transaction.atomic():
        attachment.save()
        attachment.chats.add(chat)
    return attachment


def encode(image: "Image") -> tuple[str, bytes]:
    """A media type and the bytes. PNG keeps the text in a screenshot sharp, so it is used wherever it fits."""
    is_photograph = image.format == "JPEG"
    image = _scaled_down(image)
    if not is_photograph:
        content = _saved(image, "png")
        if len(content) <= LARGEST_BYTES:
            return "image/png", content
    opaque = _on_white(image)
    content = _saved(opaque, "jpeg", quality=JPEG_QUALITY)
    if len(content) > LARGEST_BYTES:
        content = _saved(opaque, "jpeg", quality=LOW_JPEG_QUALITY)
    return "image/jpeg", content


def _scaled_down(image: "Image") -> "Image":
    if image.mode.startswith("I;16"):
        # A plain conversion would clip 16-bit greys to white.
        image = image.convert("I").point(lambda value: value / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return image


def _on_white(image: "Image") -> "Image":
    from PIL import Image

    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def _saved(image: "Image", kind: str, **options: Any) -> bytes:
    buffer = BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
