"""The person's terminal as the relay uses it: its keys, its settings and its size."""

import os
import select
import termios
import tty
from contextlib import suppress
from typing import Any

from sessions_app.sandbox.console.wiring import STDIN, Wiring

CHUNK_BYTES = 65536
LOCAL_FLAGS = 3
CTRL_C = b"\x03"
CTRL_D = b"\x04"
SETS_A_MODE = b"\x1b[?"
SECOND_SCREEN_ON = b"\x1b[?1049h"
SECOND_SCREEN_OFF = b"\x1b[?1049l"
# No mouse, focus, paste or theme reports, plain keys, a cursor, wrapping lines and no colour.
USUAL_MODES = (
    b"".join(b"\x1b[?%dl" % mode for mode in (1, 1000, 1002, 1003, 1004, 1006, 2004, 2026, 2031))
    + b"\x1b[<u\x1b[>4m\x1b>\x1b[?25h\x1b[?7h\x1b[0m"
)


class Keyboard:
    """Keys go to the program raw if its output is on the terminal. In a pipeline they go as lines, if at all."""

    def __init__(self, wiring: Wiring) -> None:
        self._master = wiring.master
        self._screen = wiring.screen
        self._is_raw = wiring.is_interactive
        self.descriptor = STDIN if os.isatty(STDIN) else wiring.screen if self._is_raw else None
        self.is_taken = False
        self.has_had_ctrl_c = False
        self._settings: list[Any] = []
        self._shown = b""
        self._has_modes = False
        self._is_on_second_screen = False
        if self._screen is not None:
            settings = termios.tcgetattr(self._screen)
            if not self._is_raw:
                settings[LOCAL_FLAGS] &= ~termios.ECHO
            termios.tcsetattr(self._master, termios.TCSANOW, settings)
        self.copy_size()

    def take(self) -> None:
        """Does nothing while Oda runs in the shell's background."""
        if self.is_taken or self.descriptor is None or _is_in_background(self.descriptor):
            return
        self._settings = termios.tcgetattr(self.descriptor)
        if self._is_raw:
            tty.setraw(self.descriptor, termios.TCSANOW)
        self.is_taken = True
        self.copy_size()

    def give_back(self) -> None:
        if self.is_taken and self.descriptor is not None:
            with suppress(termios.error):  # Its window was closed.
                termios.tcsetattr(self.descriptor, termios.TCSADRAIN, self._settings)
        self.is_taken = False

    def copy_size(self) -> None:
        if self._screen is not None:
            with suppress(termios.error):
                termios.tcsetwinsize(self._master, termios.tcgetwinsize(self._screen))

    def pass_on_keys(self) -> None:
        assert self.descriptor is not None
        try:
            keys = os.read(self.descriptor, CHUNK_BYTES)
            if not keys:
                os.tcgetpgrp(self.descriptor)  # It fails if the window was closed. Otherwise that was Ctrl+D.
            write_all(self._master, keys or CTRL_D)
            self.has_had_ctrl_c = self.has_had_ctrl_c or CTRL_C in keys
        except OSError:
            self.give_back()
            self.descriptor = None

    def note_shown(self, output: bytes) -> None:
        shown = self._shown = self._shown[-len(SECOND_SCREEN_ON) :] + output
        self._has_modes = self._has_modes or SETS_A_MODE in shown
        if SECOND_SCREEN_ON in shown or SECOND_SCREEN_OFF in shown:
            self._is_on_second_screen = shown.rfind(SECOND_SCREEN_ON) > shown.rfind(SECOND_SCREEN_OFF)

    def reset_modes(self) -> None:
        """Undoes what a program that crashed may have left on."""
        if self._has_modes and self._screen is not None:
            with suppress(OSError):
                write_all(self._screen, SECOND_SCREEN_OFF * self._is_on_second_screen + USUAL_MODES)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        # Whoever started Oda may have made it non-blocking.
        select.select([], [descriptor], [])
        with suppress(BlockingIOError):
            data = data[os.write(descriptor, data) :]


def _is_in_background(terminal: int) -> bool:
    with suppress(OSError):  # It is not the controlling terminal, so there is no job control.
        return os.tcgetpgrp(terminal) != os.getpgrp()
    return False
