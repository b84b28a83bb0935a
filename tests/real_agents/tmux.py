"""A person's terminal whose screen can be read: a real bash in a tmux server of its own."""

import re
import subprocess
import time

from tests.support.console import PROMPT
from tests.support.server import oda_environment
from tests.support.waiting import eventually

PATIENCE = 60
# These programs take keys that follow each other at once for a paste, or for one sequence.
PAUSE = 0.4


class Tmux:
    def __init__(self, socket, folder, **environment):
        self._socket = socket
        self._folder = folder
        self._environment = oda_environment(PS1=PROMPT, HISTFILE="", LANG="C.UTF-8", **environment)

    def __enter__(self):
        self._run("new-session", "-d", "-x", "130", "-y", "45", "-c", self._folder, "bash", "--norc")
        self.expect(PROMPT.strip())
        return self

    def __exit__(self, *exception):
        self._run("kill-server")

    def screen(self):
        return self._run("capture-pane", "-p")

    def press(self, *keys):
        for key in keys:
            self._run("send-keys", key)
            time.sleep(PAUSE)

    def enter(self, line):
        self._run("send-keys", "-l", line)
        time.sleep(PAUSE)
        self.press("Enter")

    def resize(self, columns, rows):
        self._run("resize-window", "-x", str(columns), "-y", str(rows))

    def eventually(self, condition):
        try:
            return eventually(condition, patience=PATIENCE, every=0.2)
        except AssertionError:
            raise AssertionError(f"It never happened. The screen:\n{self.screen()}") from None

    def expect(self, pattern):
        self.eventually(lambda: re.search(pattern, self.screen()))

    def wait_until_still(self):
        """Waits for the program to finish drawing, but not for a spinner. `-s` shows each such screen."""
        for _ in range(6):
            before = self.screen()
            time.sleep(PAUSE)
            if self.screen() == before:
                break
        print(re.sub(r"\n\s*\n", "\n", before), "=" * 130)

    def _run(self, *words):
        command = ["tmux", "-f", "/dev/null", "-S", self._socket, *words]
        return subprocess.run(command, env=self._environment, check=True, capture_output=True, text=True).stdout
