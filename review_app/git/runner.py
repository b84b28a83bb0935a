"""Runs git in a repository. Its config can name programs, so the caller says how each run is confined."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from review_app.errors import Refusal

Confine = Callable[[Sequence[str], Path], tuple[list[str], dict[str, str]]]
"""Given a command and its folder, returns what to start instead, and with what environment."""

SECONDS = 120
SHOWN_CHARACTERS = 2000
# Some failures can be told apart only by git's own words.
ALWAYS = {"LANGUAGE": "en", "GIT_TERMINAL_PROMPT": "0"}
DISK_FULL = ("No space left on device", "Disk quota exceeded", "Out of diskspace")
# Here git leaves out the cause.
WRITE_FAILED = ("unable to write file", "couldn't write")


class GitFailed(Refusal):
    def __init__(self, command: str, output: bytes) -> None:
        self.output = output.decode(errors="replace").strip()
        message = f"git {command} failed: {self.output[-SHOWN_CHARACTERS:]}"
        if any(words in self.output for words in DISK_FULL):
            message = "The disk is full, so git could not write. Free some space, then try again."
        elif any(words in self.output for words in WRITE_FAILED):
            message += "\nThe disk may be full. Free some space, then try again."
        super().__init__(message)


@dataclass(frozen=True)
class Git:
    folder: Path
    confine: Confine
    variables: Mapping[str, str] = field(default_factory=dict)

    def at(self, folder: Path) -> "Git":
        return replace(self, folder=folder)

    def with_variables(self, **variables: str) -> "Git":
        return replace(self, variables={**self.variables, **variables})

    def run(self, *arguments: str, stdin: bytes = b"", seconds: float = SECONDS) -> bytes:
        """Its standard output. Raises GitFailed unless it succeeds."""
        done = self.attempt(*arguments, stdin=stdin, seconds=seconds)
        if done.returncode:
            command = next(argument for argument in arguments if argument != "-c" and "=" not in argument)
            raise GitFailed(command, done.stderr or done.stdout)
        return done.stdout

    def line(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def attempt(
        self, *arguments: str, stdin: bytes = b"", seconds: float = SECONDS
    ) -> subprocess.CompletedProcess[bytes]:
        return self.program(["git", *arguments], stdin=stdin, seconds=seconds)

    def program(
        self, command: Sequence[str], *, stdin: bytes = b"", seconds: float = SECONDS
    ) -> subprocess.CompletedProcess[bytes]:
        """Any program, confined as git is."""
        settings = [f"{name}={value}" for name, value in {**ALWAYS, **self.variables}.items()]
        argv, environment = self.confine(["env", *settings, *command], self.folder)
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                argv, cwd=self.folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise Refusal(f"Git could not start in {self.folder}: {error.strerror}.") from error
        with process:
            try:
                output, errors = process.communicate(stdin, timeout=seconds)
            except subprocess.TimeoutExpired:
                # TERM lets git remove its lock files.
                process.terminate()
                raise Refusal(f"Git did not finish within {seconds:g} seconds, and was stopped.") from None
        return subprocess.CompletedProcess(command, process.returncode, output, errors)
