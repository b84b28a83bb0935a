import asyncio
from contextlib import suppress
from typing import Any

from django.core import checks
from django.db import DatabaseError

from review_app.errors import Refusal
from sessions_app import sandbox
from sessions_app.actions.setup import connections
from sessions_app.agents import choices, programs
from sessions_app.agents.choices import Choice
from sessions_app.management.base import OdaCommand
from sessions_app.sandbox import Backend, Guarantee
from sessions_app.tools.browser import installation

ABOUT_SANDBOX = {
    Backend.BUBBLEWRAP: "Sandbox: bubblewrap.",
    Backend.LANDLOCK: "Sandbox: Landlock. Ordinary accounts cannot run commands, and other agents only without it.",
    Backend.SEATBELT: "Sandbox: Seatbelt. Ordinary accounts cannot run commands.",
    None: "Sandbox: none.",
}
ASKS_ONCE = "Each workspace asks once before it runs commands."
ABOUT_GUARANTEE = {
    Guarantee.HOSTS: ("Other hosts can be reached only through Oda's proxy.", ASKS_ONCE),
    Guarantee.SERVICES: ("This machine's ports and sockets are closed.", ASKS_ONCE),
    Guarantee.CREDENTIALS: ("Keys and sign-ins are hidden.", ASKS_ONCE),
    Guarantee.GIT_SETTINGS: (
        "Git's hooks and config are read-only.",
        "Oda takes a change to .git/hooks or .git/config back.",
    ),
    Guarantee.PROXY: ("Oda's proxy can be reached.", "Downloads will fail outside Full access."),
    Guarantee.TERMINALS: ("Programs can open a terminal.", "Those that need one will fail outside Full access."),
}


class Command(OdaCommand):
    def handle(self, *args: Any, deploy: bool, fail_level: str, tags: list[str] | None, **options: Any) -> None:
        self._describe_machine()
        failed = self._try_models()
        level = getattr(checks, fail_level)
        # Django's count would say "no issues" above the models that failed.
        self.check(tags=tags, include_deployment_checks=deploy, fail_level=level, display_num_errors=not failed)
        if failed:
            raise Refusal(f"Oda cannot use {', '.join(failed)}. The cause and the fix are above.")

    def _try_models(self) -> list[str]:
        """Says whether each model answers, and returns the names of those that do not."""
        available = []
        with suppress(DatabaseError):  # One of the checks says what to do about that.
            available = choices.available()
        with self.working("Asking each model"):
            findings = asyncio.run(_try_all(available))
        failed = []
        for choice, finding in zip(available, findings, strict=True):
            if isinstance(finding, Refusal):
                failed.append(choice.label)
                self.say(f"Model {choice.label}: cannot be used. {finding}")
            else:
                self.say(f"Model {choice.label}: {finding}")
        return failed

    def _describe_machine(self) -> None:
        in_use = sandbox.in_use()
        self.stdout.write(ABOUT_SANDBOX[in_use.backend])
        for guarantee, (claim, otherwise) in ABOUT_GUARANTEE.items():
            if guarantee in in_use.proved:
                self.stdout.write(f"  Proved: {claim}")
            elif in_use.backend:
                self.stdout.write(f"  Not proved: {claim} {otherwise}")
        if remedies := installation.what_to_install():
            self.stdout.write(f"Browser: none, so the agent cannot look at pages. {' '.join(remedies)}")
        else:
            self.stdout.write(f"Browser: {installation.find_chromium()}")


async def _try_all(available: list[Choice]) -> list[str | Refusal]:
    return await asyncio.gather(*map(_try, available))


async def _try(choice: Choice) -> str | Refusal:
    try:
        if not choice.is_agent:
            return f"answers. {await connections.try_out(choice)}".strip()
        command = choice.model.name
        programs.require_installed(programs.started_by(command), programs.words_of(command)[0])
        return "installed, but not asked: another agent starts only in a chat."
    except Refusal as refusal:
        return refusal
