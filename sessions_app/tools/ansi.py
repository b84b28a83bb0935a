"""A terminal's escape codes: dropped for the model, and turned into CSS classes for the person."""

import re
from collections.abc import Iterator
from html import escape

ESCAPE = re.compile(r"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~]))")
STYLING = re.compile(r"\x1b\[([0-9;]{0,64})m")
COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
EFFECTS = {1: "bold", 2: "dim", 3: "italic", 4: "underline"}
ENDS_EFFECTS = {22: ("bold", "dim"), 23: ("italic",), 24: ("underline",), 39: COLOURS}
TEXT_COLOUR, BACKGROUND_COLOUR, FROM_PALETTE = 38, 48, 5


def plain(text: str) -> str:
    return ESCAPE.sub("", text)


def html_lines(text: str) -> Iterator[str]:
    """Each line stands alone, though a colour may have begun on an earlier one."""
    styles: set[str] = set()
    for line in text.removesuffix("\n").split("\n") if text else ():
        html = ""
        # A progress bar redraws its line after each carriage return; only the last drawing stays.
        for drawing in line.split("\r"):
            html = "".join(_spans(drawing, styles)) or html
        yield html


def _spans(text: str, styles: set[str]) -> Iterator[str]:
    for index, part in enumerate(ESCAPE.split(text)):
        if index % 2:
            if styling := STYLING.fullmatch(part):
                _restyle(styles, (int(code or 0) for code in styling[1].split(";")))
        elif part and styles:
            yield f'<span class="{" ".join(f"ansi-{style}" for style in sorted(styles))}">{escape(part)}</span>'
        else:
            yield escape(part)


def _restyle(styles: set[str], codes: Iterator[int]) -> None:
    for code in codes:
        if code == 0:
            styles.clear()
        elif code in EFFECTS:
            styles.add(EFFECTS[code])
        elif code in ENDS_EFFECTS:
            styles.difference_update(ENDS_EFFECTS[code])
        elif code in (TEXT_COLOUR, BACKGROUND_COLOUR):
            colour = _nearest_colour(codes)
            if code == TEXT_COLOUR:
                _recolour(styles, colour)
        elif 30 <= code <= 37 or 90 <= code <= 97:
            _recolour(styles, code % 10)


def _recolour(styles: set[str], colour: int) -> None:
    styles.difference_update(COLOURS)
    styles.add(COLOURS[colour])


def _nearest_colour(codes: Iterator[int]) -> int:
    """Of the eight, whose contrast with the page is known. Their numbers are bits: red 1, green 2, blue 4."""
    if next(codes, 0) == FROM_PALETTE:
        number = next(codes, 0)
        if not 16 <= number < 232:
            return number % 8 if number < 16 else 0
        levels = [(number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6]
    else:
        levels = [next(codes, 0) for _ in range(3)]
    return sum(1 << bit for bit, level in enumerate(levels) if level > 0.6 * max(levels))
