import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from review_app.access import Access
from review_app.errors import Refusal
from review_app.files import display, open_regular, resolve
from sessions_app.models import Attachment, Session
from sessions_app.threads import in_thread
from sessions_app.tools import pictures
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.text_files import MIB, check_size

if TYPE_CHECKING:
    from PIL.Image import Image

FILE_BYTES = 32 * MIB
PAGES, PICTURES, TEXT_BYTES, PAGE_PIXELS = 50, 5, 40_000, 1600
# A scan may still carry a page number or a scanner's stamp as text.
SCAN_CHARACTERS = 50
EXCERPT_LINES = 40
PAGE_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:(-)\s*(\d{0,9})\s*)?")
# PDFium may be used by only one thread at a time, even for different documents.
_PDFIUM = threading.Lock()


class Arguments(BaseModel, coerce_numbers_to_str=True):
    file_path: str = Field(min_length=1)
    pages: str | None = Field(None, description='Such as "3", "1-5,9" or "20-". Default: from the first.')


async def run(context: TurnContext, arguments: Arguments) -> Result:
    return await in_thread(_read, context.access, context.chat, arguments)


def _read(access: Access, chat: Session, arguments: Arguments) -> Result:
    import pypdfium2

    path = resolve(access, arguments.file_path)
    name = display(access.workspace, path)
    with open_regular(access, path) as file:
        check_size(file, name, "read", FILE_BYTES)
        content = file.read(FILE_BYTES)
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
            result = _read_pages(chat, document, _wanted(arguments.pages or "1-", len(document), name), name)
    except pypdfium2.PdfiumError as error:
        cause = "it needs a password" if "password" in str(error) else "not a PDF, or a damaged one"
        raise Refusal(f'cannot read "{name}": {cause}') from None
    result.card["path"] = str(path)
    return result


@contextmanager
def opened(content: bytes) -> Iterator[Any]:
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        raise Refusal(str(error)) from None


def text_of(content: bytes) -> str:
    """For a PDF that a person attached to a message, or previews."""
    with opened(content) as document:
        return "\n\n".join(_text(page) for page in document)


def _wanted(pages: str, total: int, name: str) -> Iterator[int]:
    ranges = []
    for part in pages.split(","):
        found = PAGE_RANGE.fullmatch(part)
        if not found:
            raise Refusal(f'pages "{pages}" is not a list of pages. Write it like "3", "1-5,9" or "20-".')
        first = int(found[1])
        last = min(int(found[3] or total), total) if found[2] else first
        if not 1 <= first <= last <= total:
            raise Refusal(f'cannot read "{name}": it has no pages "{part.strip()}"; its pages are 1-{total}')
        ranges.append(range(first, last + 1))
    return chain(*ranges)


def _read_pages(chat: Session, document: Any, wanted: Iterator[int], name: str) -> Result:
    sections: list[str] = []
    images: list[Attachment] = []
    for number in islice(wanted, PAGES):
        with closing(document[number - 1]) as page:
            text, scan = _contents(page)
            if scan:
                images.append(pictures.attach(chat, scan, f"{name}, page {number}"))
        sections.append(f"[Page {number}{', attached as a picture' if scan else ''}]\n{text}".strip())
        if len(images) == PICTURES or sum(len(section.encode(errors="replace")) for section in sections) > TEXT_BYTES:
            break
    text, summary = "\n\n".join(sections), f"{len(sections)} of {len(document)} pages"
    lines = text.splitlines()
    card = {
        "text": "\n".join(lines[:EXCERPT_LINES]),
        "images": [pictures.card_entry(image) for image in images],
        "summary": summary + (f" · the first {EXCERPT_LINES} lines are shown" if len(lines) > EXCERPT_LINES else ""),
    }
    following = next(wanted, None)
    advice = f" Continue from page {following}, with pages." if following else ""
    return Result(f"{text}\n\n(Read {summary}.{advice})", card, images=images)


def _text(page: Any) -> str:
    with closing(page.get_textpage()) as text_page:
        return str(text_page.get_text_bounded()).replace("\r\n", "\n").strip()


def _contents(page: Any) -> "tuple[str, Image | None]":
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE, FPDF_PAGEOBJ_PATH

    text = _text(page)
    if len(text) >= SCAN_CHARACTERS or not any(page.get_objects([FPDF_PAGEOBJ_IMAGE, FPDF_PAGEOBJ_PATH])):
        return text, None
    return text, picture_of(page)


def picture_of(page: Any) -> "Image":
    with closing(page.render(scale=PAGE_PIXELS / max(*page.get_size(), 1))) as bitmap:
        picture: Image = bitmap.to_pil().copy()
    return picture


TOOL = Tool(
    name="read_pdf",
    description="Read a PDF's text, page by page. Scanned pages come as pictures.",
    arguments=Arguments,
    run=run,
    verb="Read",
    icon="file-text",
    target="file_path",
    template="cards/document.html",
    read_only=True,
    needs_workspace=True,
)
