"""A PDF's pages, as text or as pictures."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

from sessions_app.tools.documents.text import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_BYTES = 32 * 1024 * 1024
PAGE_PIXELS = 1600
# What a model is given at once.
MOST_PAGES = 50
MOST_SCANS = 5
MOST_TEXT_BYTES = 40_000
# A scan may still carry a page number or a scanner's stamp as text.
SCAN_CHARACTERS = 50
# PDFium may be used by only one thread at a time, even for different documents.
_PDFIUM = threading.Lock()


@dataclass(frozen=True)
class Page:
    number: int
    text: str
    scan: "Image | None"

    @property
    def labelled_text(self) -> str:
        if self.scan:
            return f"[Page {self.number}, attached as a picture]\n{self.text}".strip()
        return f"[Page {self.number}]\n{self.text}".strip()


@contextmanager
def opened(source: bytes | IO[bytes]) -> Iterator[Any]:
    import pypdfium2
    from pypdfium2.raw import FPDF_ERR_PASSWORD

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(source)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code == FPDF_ERR_PASSWORD:
            raise Unreadable("it needs a password") from None
        raise Unreadable("not a PDF, or a damaged one") from None


def pages_for_model(document: Any, numbers: Iterable[int]) -> list[Page]:
    """Takes pages from `numbers` until one of the limits is reached."""
    pages: list[Page] = []
    for number in numbers:
        pages.append(_page(document, number))
        scans = sum(1 for page in pages if page.scan)
        text_bytes = sum(len(page.text.encode(errors="replace")) for page in pages)
        if len(pages) == MOST_PAGES or scans == MOST_SCANS or text_bytes > MOST_TEXT_BYTES:
            break
    return pages


def text_of(page: Any) -> str:
    with closing(page.get_textpage()) as text_page:
        return str(text_page.get_text_bounded()).replace("\r\n", "\n").strip()


def picture_of(page: Any) -> "Image":
    longer_side = max(*page.get_size(), 1)
    with closing(page.render(scale=PAGE_PIXELS / longer_side)) as bitmap:
        picture: Image = bitmap.to_pil().copy()
    return picture


def _page(document: Any, number: int) -> Page:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE, FPDF_PAGEOBJ_PATH

    with closing(document[number - 1]) as page:
        text = text_of(page)
        is_scan = len(text) < SCAN_CHARACTERS and any(page.get_objects([FPDF_PAGEOBJ_IMAGE, FPDF_PAGEOBJ_PATH]))
        return Page(number, text, picture_of(page) if is_scan else None)
