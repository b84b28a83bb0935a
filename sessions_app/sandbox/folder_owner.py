"""When Oda runs as root, as in a container, commands run as the owner of the workspace's folder.

New files are then that person's, and git accepts the repository. They keep root's way past file permissions, which the
sandbox still bounds, since root's own toolchains and caches lie in closed folders.
"""

import os
import shutil
from collections.abc import Sequence

from review_app.access import Access

CAPABILITIES = {"CAP_DAC_OVERRIDE": 1, "CAP_FOWNER": 3, "CAP_SETGID": 6, "CAP_SETUID": 7, "CAP_SETPCAP": 8}
"""What the change of user takes, with the kernel's numbers. Only the first two reach the command."""
KEPT = "+dac_override,+fowner"


def of(access: Access) -> tuple[int, int] | None:
    """Returns the user and group to run as, or None to stay Oda's own."""
    if os.geteuid() != 0 or not access.trusted or not access.workspace.exists():
        return None
    status = access.workspace.stat()
    if status.st_uid == 0 or not shutil.which("setpriv", path=os.defpath):
        return None
    return status.st_uid, status.st_gid


def as_owner(access: Access, argv: Sequence[str]) -> Sequence[str]:
    """Returns the command line that runs `argv` as the folder's owner, where that is called for."""
    owner = of(access)
    if owner is None:
        return argv
    identity = [f"--reuid={owner[0]}", f"--regid={owner[1]}", "--clear-groups"]
    # Without that bit, a program that tests a file before it opens it would be told no.
    rights = [f"--inh-caps=-all,{KEPT}", f"--ambient-caps={KEPT}", "--securebits=+no_setuid_fixup"]
    return [shutil.which("setpriv", path=os.defpath) or "", *identity, *rights, "--", *argv]
