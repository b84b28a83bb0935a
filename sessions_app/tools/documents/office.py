"""Word and Excel files, which are zipped XML."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from io import BytesIO
from typing import IO, Any
from zipfile import ZipFile

from sessions_app.tools.documents.tables import Table
from sessions_app.tools.documents.text import Unreadable

WORD = (".docx", ".docm", ".dotx")
EXCEL = (".xlsx", ".xlsm", ".xltx")
# The libraries hold this XML in memory at many times its size. A sheet's rows are streamed, and do not count.
MOST_XML_BYTES = 12 * 1024 * 1024
MOST_SHEETS = 30
MOST_COLUMNS = 100
# Excel keeps 15 digits, and the 17 of a float would show 0.3 as 0.30000000000000004.
EXCEL_DIGITS = 15

# It warns of each feature that it would drop on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


@dataclass(frozen=True)
class WordText:
    markdown: str
    pictures_left_out: int


@dataclass(frozen=True)
class Workbook:
    sheets: list[Table]
    sheet_count: int

    @property
    def is_partial(self) -> bool:
        return self.sheet_count > len(self.sheets) or any(sheet.is_partial for sheet in self.sheets)


def word_text(file: IO[bytes]) -> WordText:
    import mammoth
    from markdownify import markdownify

    pictures = []

    def leave_out(picture: Any) -> list[Any]:
        pictures.append(picture)
        return []

    with _opening(file):
        file.seek(0)
        # Mammoth takes a file's `name` for a path, and one that was opened by its descriptor has a number there.
        content = BytesIO(file.read())
        html = mammoth.convert_to_html(content, convert_image=leave_out, include_embedded_style_map=False).value
        markdown = markdownify(html, heading_style="ATX", table_infer_header=True)
    return WordText(markdown.strip(), len(pictures))


def workbook(file: IO[bytes], most_rows: int) -> Workbook:
    """Each cell's value as Excel last worked it out. A formula that it has never worked out is given as written."""
    from openpyxl import load_workbook

    with (
        _opening(file),
        closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as values,
        closing(load_workbook(file, read_only=True, keep_links=False)) as formulas,
    ):
        both = zip(values.worksheets[:MOST_SHEETS], formulas.worksheets, strict=False)
        return Workbook([_table(*sheets, most_rows) for sheets in both], len(values.worksheets))


@contextmanager
def _opening(file: IO[bytes]) -> Iterator[None]:
    try:
        with ZipFile(file) as archive:
            held = [part for part in archive.infolist() if _is_held_in_memory(part.filename)]
        if sum(part.file_size for part in held) > MOST_XML_BYTES:
            raise Unreadable("it holds too much text to open. Save the part that matters by itself")
        yield
    except Unreadable:
        raise
    except Exception as error:  # For a damaged file these libraries raise whatever their parsers do.
        raise Unreadable("it is damaged, or needs a password") from error


def _is_held_in_memory(part_name: str) -> bool:
    is_streamed = part_name.startswith(("xl/worksheets/sheet", "xl/calcChain", "xl/pivotCache/"))
    return part_name.endswith((".xml", ".rels")) and not is_streamed


def _table(values: Any, formulas: Any, most_rows: int) -> Table:
    # Some programs state a wrong size, by which rows would be dropped in silence.
    values.reset_dimensions()
    formulas.reset_dimensions()
    rows: list[list[str]] = []
    is_too_wide = False
    for cells, written in zip(values.iter_rows(), formulas.iter_rows(values_only=True), strict=False):
        row = [_shown(cell, formula) for cell, formula in zip(cells, written, strict=False)]
        while row and not row[-1]:
            row.pop()
        if not row:
            continue
        if len(rows) == most_rows:
            return Table(rows, True, values.title)
        is_too_wide = is_too_wide or len(row) > MOST_COLUMNS
        rows.append(row[:MOST_COLUMNS])
    return Table(rows, is_too_wide, values.title)


def _shown(cell: Any, formula: Any) -> str:
    match cell.value:
        case None if isinstance(formula, str) and cell.data_type != "str":
            return formula
        case None:
            return ""
        case bool(value):
            return str(value).upper()
        case datetime() as moment if moment.time() == time():
            return moment.date().isoformat()
        case int(number) | float(number) if cell.number_format.endswith("%"):
            return f"{number * 100:.{EXCEL_DIGITS}g}%"
        case float(number):
            return f"{number:.{EXCEL_DIGITS}g}"
    return str(cell.value)
