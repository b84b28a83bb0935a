"""The process that the person's shell knows. It copies keys, output, signals and the window's size, and no more."""

import os
import select
import signal
import threading
import time
from contextlib import suppress

from sessions_app.sandbox.console.keyboard import CHUNK_BYTES, Keyboard, write_all
from sessions_app.sandbox.console.wiring import Wiring

CHECK_SECONDS = 0.2
LAST_OUTPUT_SECONDS = 0.05
FROM_KEYS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP)


class Relay:
    def __init__(self, wiring: Wiring, oda: int, *, copies_output_to_oda: bool) -> None:
        self._wiring = wiring
        self._oda = oda
        self._copies_output_to_oda = copies_output_to_oda
        self._keyboard = Keyboard(wiring)
        self._has_ended = False

    def run(self) -> int:
        """Returns Oda's exit code."""
        # Until the program starts, Oda gets these itself.
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: os.kill(self._oda, signal.SIGTERM))
        with self._wiring.to_oda as to_oda:
            if to_oda.recv(1):
                self._relay()
        code = os.waitstatus_to_exitcode(os.waitpid(self._oda, 0)[1])
        if code == 128 + signal.SIGINT and self._keyboard.has_had_ctrl_c:
            # The key came raw, so a loop or a script around Oda has yet to hear of it.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.killpg(0, signal.SIGINT)
        return code if code >= 0 else 128 - code

    def _relay(self) -> None:
        signal.signal(signal.SIGWINCH, lambda *_: self._keyboard.copy_size())
        for number in FROM_KEYS:
            signal.signal(number, self._pass_on_signal)
        copying = [threading.Thread(target=self._copy, args=[source]) for source in self._wiring.routes]
        try:
            self._keyboard.take()
            self._wiring.to_oda.send(b".")
            for thread in copying:
                thread.start()
            while self._pass_on_input():
                self._keyboard.take()
        finally:
            self._has_ended = True
            for thread in filter(threading.Thread.is_alive, copying):
                thread.join()
            self._keyboard.reset_modes()
            self._keyboard.give_back()

    def _pass_on_input(self) -> bool:
        """Returns whether the program is still there."""
        leader = self._wiring.to_leader.fileno()
        keyboard = self._keyboard
        keys = [keyboard.descriptor] if keyboard.is_taken and keyboard.descriptor is not None else []
        ready, _, _ = select.select([leader, *keys], [], [], None if keys else CHECK_SECONDS)
        if leader not in ready:
            if ready:
                self._keyboard.pass_on_keys()
            return True
        with suppress(ConnectionError):
            if os.read(leader, 1):
                self._suspend()
                return True
        return False

    def _suspend(self) -> None:
        """Stops as the program has, and returns after `fg` or `bg`."""
        time.sleep(LAST_OUTPUT_SECONDS)
        self._keyboard.give_back()
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.killpg(0, signal.SIGTSTP)
        # Another thread may have been given the signal, and this one has yet to stop.
        time.sleep(LAST_OUTPUT_SECONDS)
        signal.signal(signal.SIGTSTP, self._pass_on_signal)
        self._keyboard.take()
        self._pass_on_signal(signal.SIGCONT)

    def _pass_on_signal(self, number: int, frame: object = None) -> None:
        with suppress(OSError):
            self._wiring.to_leader.send(bytes([number]))

    def _copy(self, source: int) -> None:
        """Closing the source tells the program, as a closed pipe or window would."""
        with suppress(OSError):
            while output := self._next_output(source):
                write_all(self._wiring.routes[source], output)
                if source == self._wiring.master:
                    self._keyboard.note_shown(output)
                if self._copies_output_to_oda:
                    self._wiring.to_oda.sendall(output)
        if source != self._wiring.master:
            os.close(source)

    def _next_output(self, source: int) -> bytes:
        """A process out of Oda's reach may hold the other end open after the program has ended."""
        while not select.select([source], [], [], CHECK_SECONDS)[0]:
            if self._has_ended:
                return b""
        return os.read(source, CHUNK_BYTES)
