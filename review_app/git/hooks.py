"""Runs a repository's commit hooks as `git commit` does, confined as git is."""

import os

from review_app.errors import Refusal
from review_app.git.runner import Git

SECONDS = 600
KEPT_CHARACTERS = 20_000
# Git gives its hooks its own programs on the path.
RUN = 'PATH="$(git --exec-path):$PATH"; exec "$0" "$@" 2>&1'


class HookFailed(Refusal):
    def __init__(self, hook: str, output: bytes) -> None:
        self.hook = hook
        self.output = output.decode(errors="replace").strip()[-KEPT_CHARACTERS:] or "(It printed nothing.)"
        super().__init__(f"The {hook} hook failed, so nothing was committed.\n{self.output}")


class Hooks:
    def __init__(self, git: Git) -> None:
        self._git = git.with_variables(GIT_EDITOR=":")
        self._folder = git.folder / git.line("rev-parse", "--git-path", "hooks")

    def has(self, name: str) -> bool:
        return os.access(self._folder / name, os.X_OK)

    def run(self, name: str, *arguments: str) -> None:
        if not self.has(name):
            return
        done = self._git.program(["sh", "-c", RUN, str(self._folder / name), *arguments], seconds=SECONDS)
        if done.returncode:
            raise HookFailed(name, done.stdout + done.stderr)
