"""What one page needs to be sent, to show the screen as it is now. static/js/running/screen.js draws it."""

from typing import Any

from sessions_app.emulator.screen import Line, Screen

APPLICATION_KEYS = 1
BRACKETED_PASTE = 2004


class Frames:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._rows: dict[int, Line] = {}
        self._lines_scrolled = 0
        self._times_cleared = -1

    def next(self) -> dict[str, Any]:
        screen = self._screen
        rows = dict(enumerate(screen.rows()))
        new_lines = screen.lines_scrolled - self._lines_scrolled
        frame = {
            "height": screen.lines,
            "width": screen.columns,
            "rows": {number: line for number, line in rows.items() if self._rows.get(number) != line},
            "clears": screen.times_cleared != self._times_cleared,
            "scrolled": list(screen.scrollback)[-new_lines:] if new_lines else [],
            "cursor": [screen.cursor.y, screen.cursor.x],
            "hidesCursor": screen.cursor.hidden,
            "isFullScreen": screen.main_screen is not None,
            "applicationKeys": screen.has_mode(APPLICATION_KEYS),
            "bracketsPaste": screen.has_mode(BRACKETED_PASTE),
        }
        self._rows = rows
        self._lines_scrolled = screen.lines_scrolled
        self._times_cleared = screen.times_cleared
        return frame
