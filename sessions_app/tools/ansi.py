"""A terminal's escape codes: dropped for the model, and turned into CSS classes for the person."""

import re
from collections.abc import Iterator
from html import escape

ESCAPE = re.compile(r"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~]))")
STYLING = re.compile(r"\x1b\[([0-9;]{0,64})m")
COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
EFFECTS = {1: "bold", 2: "dim", 3: "italic", 4: "underline"}
ENDS_EFFECTS = {22: ("bold", "dim"), 23: ("italic",), 24: ("underline",), 39: COLOURS}
RESET = 0
BASIC_COLOURS = (*range(30, 38), *range(90, 98))
TEXT_COLOUR = 38
BACKGROUND_COLOUR = 48
FROM_PALETTE = 5
# The palette has 16 basic colours, then a cube with six levels of red, green and blue, then greys.
PALETTE_CUBE = range(16, 232)


def plain(text: str) -> str:
    return ESCAPE.sub("", text)


def html_lines(text: str) -> Iterator[str]:
    """Each line stands alone, though a colour may have begun on an earlier one."""
    if not text:
        return
    styles: set[str] = set()
    for line in text.removesuffix("\n").split("\n"):
        html = ""
        # A progress bar redraws its line after each carriage return; only the last drawing stays.
        for drawing in line.split("\r"):
            html = "".join(_spans(drawing, styles)) or html
        yield html


def _spans(text: str, styles: set[str]) -> Iterator[str]:
    for part in ESCAPE.split(text):
        if styling := STYLING.fullmatch(part):
            codes = (int(code or RESET) for code in styling[1].split(";"))
            _restyle(styles, codes)
        elif part and not ESCAPE.fullmatch(part):
            yield _styled(part, styles)


def _styled(text: str, styles: set[str]) -> str:
    if not styles:
        return escape(text)
    classes = " ".join(f"ansi-{style}" for style in sorted(styles))
    return f'<span class="{classes}">{escape(text)}</span>'


def _restyle(styles: set[str], codes: Iterator[int]) -> None:
    for code in codes:
        if code == RESET:
            styles.clear()
        elif code in EFFECTS:
            styles.add(EFFECTS[code])
        elif code in ENDS_EFFECTS:
            styles.difference_update(ENDS_EFFECTS[code])
        elif code in (TEXT_COLOUR, BACKGROUND_COLOUR):
            colour = _nearest_colour(codes)
            if code == TEXT_COLOUR:
                _recolour(styles, colour)
        elif code in BASIC_COLOURS:
            _recolour(styles, code % 10)


def _recolour(styles: set[str], colour: int) -> None:
    styles.difference_update(COLOURS)
    styles.add(COLOURS[colour])


def _nearest_colour(codes: Iterator[int]) -> int:
    """Of the eight, whose contrast with the page is known. Their numbers are bits: red 1, green 2, blue 4."""
    if next(codes, 0) == FROM_PALETTE:
        return _nearest_to_palette(next(codes, 0))
    return _nearest_to_levels([next(codes, 0) for _ in range(3)])


def _nearest_to_palette(number: int) -> int:
    if number < PALETTE_CUBE.start:
        return number % len(COLOURS)
    if number not in PALETTE_CUBE:
        return COLOURS.index("black")
    place = number - PALETTE_CUBE.start
    return _nearest_to_levels([place // 36, place // 6 % 6, place % 6])


def _nearest_to_levels(red_green_blue: list[int]) -> int:
    threshold = 0.6 * max(red_green_blue)
    return sum(1 << bit for bit, level in enumerate(red_green_blue) if level > threshold)
