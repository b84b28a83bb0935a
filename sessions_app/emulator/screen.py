"""pyte's screen, with what xterm has beyond it: scrollback, a second screen, and a few more sequences."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any
from unicodedata import normalize

import pyte
from pyte.screens import Char, Margins
from wcwidth import wcwidth

SCROLLBACK_LINES = 2000
ALTERNATE_SCREEN = {47, 1047, 1049}
FLAGS = ("bold", "italics", "underscore", "strikethrough", "reverse")
# pyte would print these or take them for others: strings for the terminal, and requests with a prefix or colons.
UNKNOWN = re.compile(r"\x1b[P_^X].*?\x1b\\|\x1b\[(?:[<=>][\d;]*|\?[\d;]*(?=[mnrsu])|[\d;]*[:!%\"][\d;:]*)[@-~]", re.S)
SEQUENCE = re.compile(r"(\x1b\[[ -?]*[@-~])")
UNFINISHED = re.compile(r"\x1b(?:\[[ -?]{0,64}|[P_^X][^\x1b]{0,4096}\x1b?)?\Z")

Run = tuple[str, str, str, str]
"""Text of one look: the text, its colour, its background, and its flags."""
Line = tuple[Run, ...]


class Stream(pyte.Stream):
    csi = pyte.Stream.csi | {
        "S": "scroll_up",
        "T": "scroll_down",
        "b": "repeat",
        "s": "save_cursor",
        "u": "restore_cursor",
    }


class Screen(pyte.Screen):
    def __init__(self, rows: int, columns: int, reply: Callable[[bytes], object]) -> None:
        self.scrollback: deque[Line] = deque(maxlen=SCROLLBACK_LINES)
        self.lines_scrolled = 0
        self.times_cleared = 0
        self.main_screen: dict[int, Any] | None = None
        """Kept while a program such as vim has the second one."""
        self._rendered: dict[int, Line] = {}
        self._last_drawn = " "
        self._unfinished = ""
        self._reply = reply
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        super().__init__(columns, rows)
        self._stream = Stream(self)
        self._stream.use_utf8 = False  # Or it would ignore the line-drawing characters. The text is decoded already.

    def feed(self, output: bytes) -> None:
        text = UNKNOWN.sub("", self._unfinished + self._decoder.decode(output))
        unfinished = UNFINISHED.search(text)
        self._unfinished = unfinished[0] if unfinished else ""
        # pyte raises for a sequence with the wrong arguments, and that must cost no other output.
        for piece in SEQUENCE.split(text.removesuffix(self._unfinished)):
            with suppress(TypeError, ValueError, AssertionError, UnboundLocalError):
                self._stream.feed(piece)

    def rows(self) -> list[Line]:
        self._rendered |= {row: self._render(self.buffer[row]) for row in self.dirty}
        self.dirty.clear()
        return [self._rendered[row] for row in range(self.lines)]

    def has_mode(self, private_mode: int) -> bool:
        return private_mode << 5 in self.mode

    def write_process_input(self, data: str) -> None:
        self._reply(data.encode())

    def draw(self, data: str) -> None:
        # pyte drops all that follows a character without width, such as an emoji's selector.
        if not data.isascii():
            data = "".join(character for character in normalize("NFC", data) if wcwidth(character) > 0)
        super().draw(data)
        self._last_drawn = data[-1:]

    def repeat(self, count: int = 1) -> None:
        self.draw(self._last_drawn * min(count, self.columns))

    def index(self) -> None:
        top, bottom = self.margins or Margins(0, self.lines - 1)
        if self.cursor.y == bottom and top == 0 and self.main_screen is None:
            self.scrollback.append(self._render(self.buffer[0]))
            self.lines_scrolled += 1
        super().index()

    def scroll_up(self, count: int = 1) -> None:
        self._repeat_at((self.margins or Margins(0, self.lines - 1)).bottom, self.index, count)

    def scroll_down(self, count: int = 1) -> None:
        self._repeat_at(self.margins.top if self.margins else 0, self.reverse_index, count)

    def delete_lines(self, count: int | None = None) -> None:
        self.buffer |= {row: self.buffer[row] for row in range(self.lines)}  # pyte does not move an untouched line.
        super().delete_lines(count)

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 3:
            self.scrollback.clear()
            self.times_cleared += 1
        else:
            super().erase_in_display(how)

    def set_mode(self, *modes: int, **kwargs: Any) -> None:
        if kwargs and ALTERNATE_SCREEN & set(modes) and self.main_screen is None:
            self.save_cursor()
            self.main_screen = dict(self.buffer)
            self._show({})
        super().set_mode(*modes, **kwargs)

    def reset_mode(self, *modes: int, **kwargs: Any) -> None:
        if kwargs and ALTERNATE_SCREEN & set(modes) and self.main_screen is not None:
            self._show(self.main_screen)
            self.main_screen = None
            self.restore_cursor()
        super().reset_mode(*modes, **kwargs)

    def reset(self) -> None:
        self.main_screen = None
        super().reset()

    def fit(self, rows: int, columns: int) -> None:
        """Changes the size. The cursor's line stays in view, and nothing is cut from a line that no longer fits."""
        self.margins = None
        if lifted := max(0, self.cursor.y - rows + 1):
            self.scroll_up(lifted)
        self.cursor.y -= lifted
        for row in range(rows, self.lines):
            self.buffer.pop(row, None)
        self.lines, self.columns = rows, columns
        self.tabstops = set(range(8, columns, 8))
        self.cursor.x = min(self.cursor.x, columns)
        self.dirty.update(range(rows))

    def _repeat_at(self, row: int, scroll: Callable[[], None], count: int) -> None:
        own_row = self.cursor.y
        self.cursor.y = row
        for _ in range(min(count or 1, self.lines)):
            scroll()
        self.cursor.y = own_row

    def _show(self, lines: Mapping[int, Any]) -> None:
        self.buffer.clear()
        self.buffer.update(lines)
        self.dirty.update(range(self.lines))

    def _render(self, line: Mapping[int, Char]) -> Line:
        cells = [line[column] for column in range(max(line, default=-1) + 1)]
        while cells and cells[-1] == self.default_char:
            cells.pop()
        runs = []
        for (_look, is_wide), group in groupby((cell for cell in cells if cell.data), _look_of):
            alike = list(group)
            flags = " ".join([flag for flag in FLAGS if getattr(alike[0], flag)] + ["wide"] * is_wide)
            runs.append(("".join(cell.data for cell in alike), alike[0].fg, alike[0].bg, flags))
        return tuple(runs)


def _look_of(cell: Char) -> tuple[tuple[object, ...], bool]:
    return cell[1:], not cell.data.isascii() and wcwidth(cell.data[0]) == 2
