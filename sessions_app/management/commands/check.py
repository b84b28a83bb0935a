from typing import Any

from django.core.management.commands import check

from sessions_app import sandbox

ABOUT_SANDBOX = {
    sandbox.Backend.BUBBLEWRAP: "Sandbox: bubblewrap.",
    sandbox.Backend.LANDLOCK: (
        "Sandbox: Landlock. It cannot keep commands from changing .git/hooks and .git/config, from reaching service "
        "sockets such as Docker's, or from changing the mode and time of files outside the workspace. Ordinary "
        "accounts cannot run commands. For those, install bubblewrap and allow it user namespaces."
    ),
    sandbox.Backend.SEATBELT: "Sandbox: Seatbelt. Ordinary accounts cannot run commands.",
    None: "Sandbox: none.",
}


class Command(check.Command):
    help = "Runs Django's checks and Oda's own, and names the sandbox in use."

    def handle(self, *app_labels: Any, **options: Any) -> None:
        self.stdout.write(ABOUT_SANDBOX[sandbox.describe()])
        super().handle(*app_labels, **options)
