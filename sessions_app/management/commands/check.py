from typing import Any

from django.core import checks

from sessions_app import sandbox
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
        level = getattr(checks, fail_level)
        self.check(tags=tags, include_deployment_checks=deploy, fail_level=level, display_num_errors=True)
