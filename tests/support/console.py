"""A person's terminal: a real bash on a pty, in which `oda` and the scripted `claude` are installed."""

import os
import re
import shlex
import signal
import subprocess
import sys
import termios
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.server import oda_command, oda_environment
from tests.support.waiting import eventually

PROMPT = "shell> "


def install(folder, **programs):
    """Returns a PATH with `oda`, `claude` and these, each given by its words."""
    folder.mkdir(exist_ok=True)
    agent = [sys.executable, "-IS", str(Path(__file__).with_name("terminal_agent.py"))]
    for name, words in {"oda": oda_command(), "claude": agent, **programs}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


class Shell:
    def __init__(self, folder, **environment):
        self.master, self.terminal = os.openpty()
        termios.tcsetwinsize(self.master, (40, 200))
        self.printed = b""
        self._read_up_to = 0
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"],
            cwd=folder,
            env=oda_environment(PS1=PROMPT, TERM="screen-256color", HISTFILE=os.devnull, **environment),
            stdin=self.terminal,
            stdout=self.terminal,
            stderr=self.terminal,
            preexec_fn=_with_usual_signals,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.expect(PROMPT)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def enter(self, line, until=PROMPT):
        self.press(f"{line}\r")
        self.expect(re.escape(line))
        return self.expect(until)

    def expect(self, pattern):
        """Returns what was printed since the last call, up to the end of the pattern."""
        wanted = re.compile(pattern.encode())
        try:
            found = eventually(lambda: wanted.search(self.printed, self._read_up_to))
        except AssertionError:
            raise AssertionError(f"no {pattern!r} in:\n{self.printed[self._read_up_to :].decode()}") from None
        text = self.printed[self._read_up_to : found.end()]
        self._read_up_to = found.end()
        return text.decode(errors="replace").replace("\r\n", "\n")

    def exit_code(self):
        return int(re.search(r"code (\d+)", self.enter("echo code $?"))[1])

    def job(self):
        """The id of the process in the foreground."""
        return os.tcgetpgrp(self.master)

    def close(self):
        self.process.send_signal(signal.SIGHUP)
        self.process.wait(30)
        os.close(self.terminal)
        self._reader.join(30)
        os.close(self.master)

    def _read(self):
        with suppress(OSError):
            while printed := os.read(self.master, 65536):
                self.printed += printed


def _with_usual_signals():
    """A test run in the background would hand on that it ignores these."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)
