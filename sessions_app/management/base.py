"""What Oda's commands share."""

import json
import os
import re
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, cast
from uuid import UUID

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser

from review_app.errors import Refusal
from review_app.models import Report
from review_app.visible import first_of
from sessions_app.management import catalog, terminal
from sessions_app.models import Session, Turn, Version
from sessions_app.pages import json_outcomes
from sessions_app.runner import housekeeping

if TYPE_CHECKING:
    from sessions_app.management.screen import Screen

MOST_MATCHES = 10


class WrongCall(CommandError):
    def __init__(self, message: str) -> None:
        super().__init__(terminal.text(message), returncode=2)


class OdaCommand(BaseCommand):
    """One of Oda's own commands. Its help and its arguments are in `catalog`."""

    # `oda check` runs the checks; running them here too would slow every start.
    requires_system_checks: list[str] = []

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        return catalog.BY_NAME[subcommand].parser(CommandParser)

    def execute(self, *args: Any, **options: Any) -> Any:
        self.wants_events = bool(options.get("events"))
        self.wants_json = self.wants_events or bool(options.get("json"))
        try:
            return super().execute(*args, force_color=False, no_color=bool(os.environ.get("NO_COLOR")), **options)
        except Refusal as refusal:
            raise CommandError(terminal.text(str(refusal))) from refusal

    @cached_property
    def screen(self) -> "Screen | None":
        """Draws where `say` prints, if that is a terminal. Elsewhere rich is never loaded."""
        stream = self.stderr if self.wants_json else self.stdout
        if not stream.isatty():
            return None
        from sessions_app.management.screen import Screen

        return Screen(cast("IO[str]", stream._out))

    def working(self, words: str) -> AbstractContextManager[None]:
        """Shows a spinner on a terminal while the block runs. The block must print nothing."""
        return self.screen.working(words) if self.screen else nullcontext()

    def say(self, *lines: str) -> None:
        """Prints lines for a person. They go to standard error where JSON is wanted."""
        stream = self.stderr if self.wants_json else self.stdout
        for line in lines:
            stream.write(terminal.line(line), style_func=str)
        stream.flush()

    def answer(self, as_json: dict[str, Any], lines: list[str]) -> None:
        """Prints the command's outcome in the form that was asked for."""
        if self.wants_json:
            self.stdout.write(json.dumps(as_json))
        else:
            self.say(*lines)

    def note(self, line: str) -> None:
        """Prints a remark that is no part of the outcome."""
        self.stderr.write(terminal.line(line), style_func=str)

    def warn(self, *lines: str) -> None:
        for line in lines:
            self.stderr.write(terminal.line(line))


class ChatCommand(OdaCommand):
    """A command that changes one chat or its files, and can answer in JSON."""

    def handle(self, *args: Any, chat: str, **options: Any) -> None:
        housekeeping.close_lapsed()
        self.act(find_chat(chat), options)

    def act(self, chat: Session, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def report(self, heading: str, report: Report, verb: str = "put back", **more_json: Any) -> None:
        """Prints what a restore did."""
        lines = [heading]
        lines += [f"- {verb}: {name}" for name in report.restored]
        lines += [f"- deleted: {name}" for name in report.deleted]
        lines += [f"- {verb} in git: {name}" for name in report.in_git]
        lines += [f"- left alone: {name} ({reason})" for name, reason in report.skipped]
        self.answer(more_json | json_outcomes.of_report(report), lines)


def find_user(name: str | None) -> User:
    users = User.objects.filter(is_active=True).order_by("pk")
    user = (users.filter(username=name) if name else users.filter(is_superuser=True)).first()
    if user is None and name:
        raise WrongCall(f'There is no active user "{name}". Check the name in the admin site.')
    if user is None:
        raise WrongCall("Oda has no owner yet. Make one with: oda createsuperuser")
    return user


def find_chat(start: str) -> Session:
    """Returns the one chat whose id starts so."""
    digits = start.lower().replace("-", "")
    matches = []
    if re.fullmatch("[0-9a-f]{1,32}", digits):
        first, last = (UUID(digits.ljust(32, filler)) for filler in "0f")
        matches = list(Session.objects.filter(pk__range=(first, last)).order_by("-updated"))
    if not matches:
        raise WrongCall(f'There is no chat "{start}". For the chats and their ids: oda list')
    if len(matches) > 1:
        listed = first_of([terminal.line(f"{chat.pk}  {chat}") for chat in matches], MOST_MATCHES)
        raise WrongCall("\n  ".join([f'{len(matches)} chats start with "{start}". Type more of the id:', *listed]))
    return matches[0]


def find_turn(version: Version, number: int) -> Turn:
    try:
        return version.turn_numbered(number)
    except Refusal as refusal:
        raise WrongCall(str(refusal)) from refusal
