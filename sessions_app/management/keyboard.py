"""Reads what the person types, without holding up the event loop."""

import asyncio
import os
import termios
from contextlib import suppress
from typing import Self

LINE_BYTES = 4096
STDIN = 0


class Keyboard:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    @classmethod
    def find(cls) -> Self | None:
        """Returns None without a terminal, and for a job in the background, which reading would suspend."""
        try:
            descriptor = STDIN if os.isatty(STDIN) else os.open("/dev/tty", os.O_RDONLY)
        except OSError:
            return None
        with suppress(OSError):
            if os.tcgetpgrp(descriptor) != os.getpgrp():
                return None
        return cls(descriptor)

    def drop_typed(self) -> None:
        with suppress(termios.error):
            termios.tcflush(self._descriptor, termios.TCIFLUSH)

    async def read_line(self) -> str:
        """Raises EOFError on Ctrl+D, and when the terminal has closed."""
        loop = asyncio.get_running_loop()
        is_ready = asyncio.Event()
        loop.add_reader(self._descriptor, is_ready.set)
        try:
            await is_ready.wait()
        finally:
            loop.remove_reader(self._descriptor)
        with suppress(OSError):
            if typed := os.read(self._descriptor, LINE_BYTES):
                return typed.decode(errors="replace").strip()
        raise EOFError
