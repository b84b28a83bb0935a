"""What the `oda` program says without loading Django: its help, its version, and what is wrong with a call."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from sessions_app.management import catalog

OPENING = """\
Oda is an AI agent that works in your folder. You can see, review and undo all that it did.

usage: oda COMMAND [ARGUMENTS]    (without a command: oda serve)
"""
CLOSING = """\
Examples
  oda serve .
  oda run "Fix the failing test"
  git show | oda run "Review this"
  oda list
  oda diff 3f2a

The start of a chat's id, such as 3f2a, is enough to name it.
oda COMMAND --help explains a command, and oda --version prints the version."""


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        wrong_call(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")


def overview() -> str:
    lines = [OPENING]
    for heading, commands in catalog.GROUPS.items():
        lines += [heading, *(f"  {command.name:15}{command.summary}" for command in commands), ""]
    return "\n".join([*lines, CLOSING])


def version() -> str:
    import tomllib
    from importlib import metadata

    try:
        return metadata.version("datamind-oda")
    except metadata.PackageNotFoundError:  # It runs from a checkout.
        project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
        return str(project["project"]["version"])


def unknown_command(name: str, known: Iterable[str]) -> NoReturn:
    from difflib import get_close_matches

    guess = "".join(f"Did you mean: oda {nearest}\n" for nearest in get_close_matches(name, known, n=1))
    wrong_call(f"Oda has no command {name!r}.\n{guess}For the list: oda --help")


def wrong_call(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)
