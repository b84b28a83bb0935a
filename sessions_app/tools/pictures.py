"""Pictures for the model, in a format and size that every provider accepts."""

from io import BytesIO
from typing import TYPE_CHECKING, Any, BinaryIO

from django.core.files.base import ContentFile
from django.db import transaction

from review_app.errors import Refusal
from sessions_app.models import Attachment, Session

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 2000
# Providers take 5 MB, counted after base64.
LARGEST_BYTES = 3_500_000
MOST_PIXELS = 80_000_000
# Pillow hands some other formats to outside programs.
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def open_picture(file: BinaryIO, name: str) -> "Image":
    from PIL import Image, ImageOps

    too_large = Refusal(f'cannot read "{name}": it has more than {MOST_PIXELS:,} pixels; scale it down first')
    try:
        image = Image.open(file, formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise too_large
        ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise Refusal(f'cannot read "{name}": not a whole PNG, JPEG, GIF, WebP, BMP or TIFF picture') from None
    return image


def attach(chat: Session, image: "Image", name: str) -> Attachment:
    kind, content = encode(image)
    attachment = Attachment(owner_id=chat.owner_id, name=name, media_type=f"image/{kind}")
    attachment.file.save(f"{attachment.pk}.{kind}", ContentFile(content), save=False)
    with transaction.atomic():
        attachment.save()
        attachment.chats.add(chat)
    return attachment


def card_entry(attachment: Attachment) -> dict[str, str]:
    return {"id": str(attachment.pk), "name": attachment.name}


def encode(image: "Image") -> tuple[str, bytes]:
    from PIL import Image

    photograph = image.format == "JPEG"
    if image.mode.startswith("I;16"):
        # A plain conversion would clip 16-bit greys to white.
        image = image.convert("I").point(lambda value: value / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    if not photograph and len(content := _saved(image, "png")) <= LARGEST_BYTES:
        return "png", content
    opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    content = _saved(opaque, "jpeg", quality=85)
    return "jpeg", content if len(content) <= LARGEST_BYTES else _saved(opaque, "jpeg", quality=50)


def _saved(image: "Image", kind: str, **options: Any) -> bytes:
    buffer = BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
