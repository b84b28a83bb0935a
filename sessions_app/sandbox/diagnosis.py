"""Says why bubblewrap does not work in full on this machine, and how to mend that."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from sessions_app.sandbox import backends, unproved
from sessions_app.sandbox.backends import Sandbox

APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
NAMESPACES_ALLOWED = {
    Path("/proc/sys/kernel/unprivileged_userns_clone"): "kernel.unprivileged_userns_clone=1",
    Path("/proc/sys/user/max_user_namespaces"): "user.max_user_namespaces=15000",
}
CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")
# How bubblewrap fails where AppArmor lets it make a user namespace, and then gives it no rights in there.
APPARMORS_ERRORS = ("setting up uid map: Permission denied", "Failed RTM_NEWADDR: Operation not permitted")
APPARMOR_PROFILE = """\
sudo tee /etc/apparmor.d/oda-bwrap <<'END'
abi <abi/4.0>,
include <tunables/global>
profile oda-bwrap "{program}" flags=(unconfined) {{
  userns,
}}
END
sudo apparmor_parser -r /etc/apparmor.d/oda-bwrap"""
FOR_CONTAINER = (
    "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
)


@dataclass(frozen=True)
class Problem:
    cause: str
    effect: str
    remedy: str
    lines: str = ""
    """What to type."""


def problem() -> Problem | None:
    sandbox = backends.in_use()
    if sandbox.has_own_networks or (sys.platform != "linux" and sandbox.backend):
        return None
    effect = "Every command asks first."
    if sandbox.backend:
        effect = f"Until that is mended, commands could {unproved.in_words(unproved.on_this_machine())}."
    if sys.platform != "linux":
        return Problem("Seatbelt failed its trial.", effect, "Start Oda outside any other sandbox.")
    if not sandbox.bubblewrap:
        return Problem(
            "bubblewrap is not installed.", effect, "Install it, and restart Oda:", "sudo apt install bubblewrap"
        )
    return Problem(f"bubblewrap is installed, but fails with “{sandbox.bubblewrap_error}”.", effect, *_remedy(sandbox))


def _remedy(sandbox: Sandbox) -> tuple[str, str]:
    is_container = any(map(os.path.exists, CONTAINER_MARKS))
    is_restricted = _setting(APPARMOR_RESTRICTION) == "1" and not is_container
    if is_restricted or any(error in sandbox.bubblewrap_error for error in APPARMORS_ERRORS):
        profile = APPARMOR_PROFILE.format(program=os.path.realpath(sandbox.bubblewrap))
        return "AppArmor blocks it. Run these lines, and restart Oda:", profile
    for file, setting in NAMESPACES_ALLOWED.items():
        if _setting(file) == "0":
            lines = f"echo {setting} | sudo tee /etc/sysctl.d/90-oda.conf\nsudo sysctl --system"
            return "User namespaces are turned off. Run these lines, and restart Oda:", lines
    if is_container:
        return "Run the container as an ordinary user, with these options:", FOR_CONTAINER
    return "It needs user namespaces, and version 0.10 or a distribution's update of an older one.", ""


def _setting(file: Path) -> str:
    return file.read_text().strip() if os.access(file, os.R_OK) else ""
