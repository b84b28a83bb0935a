"""`python -m sessions_app.emulator PTY LISTENER`, with two descriptors, and a secret as the first line of its input.

A page's connection sends the secret, and then lines of JSON with `keys`, a `size`, or `drawn`. It gets a frame as a
line, and the next only once it has drawn that. The emulator ends with its input, or with the terminal.
"""

import asyncio
import hmac
import json
import os
import re
import select
import socket
import sys
import termios
import time
from contextlib import closing, suppress

from sessions_app.emulator.frames import Frames
from sessions_app.emulator.screen import SCROLLBACK_LINES, Screen

READ_BYTES = 65536
FLOOD_BYTES = 512
FLOOD_SECONDS = 0.1
FLOOD_PAUSE_SECONDS = 0.002
KEPT_OF_FLOOD_BYTES = 256 * 1024
FED_AT_ONCE = 4096
MESSAGE_BYTES = 1024 * 1024
MOST_ROWS = 200
MOST_COLUMNS = 500
LAST_FRAME_SECONDS = 0.2
MODE_CHANGE = re.compile(rb"\x1b\[\?[\d;]{1,20}[hl]")


class Emulator:
    def __init__(self, pty: int, keyboard: asyncio.WriteTransport, secret: bytes) -> None:
        self._pty = pty
        self._keyboard = keyboard
        self._secret = secret
        self._screen = Screen(*termios.tcgetwinsize(pty), reply=self._type)
        self._pages: set[asyncio.Event] = set()
        """For each, whether the screen has changed since its last frame."""

    async def follow_output(self) -> None:
        readable = asyncio.Event()
        asyncio.get_running_loop().add_reader(self._pty, readable.set)
        while await readable.wait():
            readable.clear()
            output = self._read()
            if output is None:
                break
            for start in range(0, len(output), FED_AT_ONCE):
                self._screen.feed(output[start : start + FED_AT_ONCE])
                await asyncio.sleep(0)
            self._changed()
        await asyncio.sleep(LAST_FRAME_SECONDS)

    async def serve_page(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, TypeError, AttributeError):
            if not hmac.compare_digest(await reader.readline(), self._secret):
                return
            has_drawn = asyncio.Event()
            sending = asyncio.create_task(self._send_frames(writer, has_drawn))
            try:
                while line := await reader.readline():
                    message = json.loads(line)
                    self._type(message.get("keys", "").encode(errors="replace"))
                    if "size" in message:
                        self._resize(*message["size"])
                    if "drawn" in message:
                        has_drawn.set()
            finally:
                sending.cancel()

    async def _send_frames(self, writer: asyncio.StreamWriter, has_drawn: asyncio.Event) -> None:
        frames = Frames(self._screen)
        has_changed = asyncio.Event()
        self._pages.add(has_changed)
        try:
            while True:
                has_changed.clear()
                has_drawn.clear()
                writer.write(json.dumps(frames.next(), separators=(",", ":")).encode() + b"\n")
                await writer.drain()
                await has_drawn.wait()
                await has_changed.wait()
        finally:
            self._pages.discard(has_changed)

    def _read(self) -> bytes | None:
        """Returns the output that waits, or None at its end. Of a flood, it leaves out what would scroll away."""
        output = bytearray()
        deadline = time.monotonic() + FLOOD_SECONDS
        try:
            while piece := os.read(self._pty, READ_BYTES):
                output += piece
                is_flood = len(output) > FLOOD_BYTES and time.monotonic() < deadline
                if not (is_flood and select.select([self._pty], [], [], FLOOD_PAUSE_SECONDS)[0]):
                    break
        except BlockingIOError:
            return _end_of(bytes(output))
        except OSError:  # Linux reports the end of a terminal as an error.
            pass
        return _end_of(bytes(output)) or None

    def _type(self, keys: bytes) -> None:
        if self._keyboard.get_write_buffer_size() < MESSAGE_BYTES * 4:
            self._keyboard.write(keys)

    def _resize(self, rows: int, columns: int) -> None:
        size = max(2, min(int(rows), MOST_ROWS)), max(2, min(int(columns), MOST_COLUMNS))
        self._screen.fit(*size)
        termios.tcsetwinsize(self._pty, size)
        self._changed()

    def _changed(self) -> None:
        for has_changed in self._pages:
            has_changed.set()


def _end_of(output: bytes) -> bytes:
    """Returns as much as the scrollback can hold, after the changes of mode that came before it."""
    lines = output[-KEPT_OF_FLOOD_BYTES:].rsplit(b"\n", SCROLLBACK_LINES + MOST_ROWS)
    is_too_long = len(lines) > SCROLLBACK_LINES + MOST_ROWS
    kept = b"\n".join([b"\r", *lines[1:]] if is_too_long else lines)
    changes = MODE_CHANGE.findall(output, 0, len(output) - len(kept))
    return b"".join(changes[-100:]) + kept


async def main(pty: int, listener: int) -> None:
    loop = asyncio.get_running_loop()
    oda = asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(oda), sys.stdin)
    keyboard, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(os.dup(pty), "wb"))
    emulator = Emulator(pty, keyboard, secret=await oda.readline())
    await asyncio.start_server(emulator.serve_page, sock=socket.socket(fileno=listener), limit=MESSAGE_BYTES)
    endings = [asyncio.create_task(emulator.follow_output()), asyncio.create_task(oda.read())]
    await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2])))
