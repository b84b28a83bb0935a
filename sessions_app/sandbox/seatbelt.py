"""The access rule as a profile for Seatbelt, the sandbox of macOS. A later rule overrides an earlier one."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from review_app.access import Access
from sessions_app.sandbox.launch import LaunchSpec
from sessions_app.sandbox.policy import folders_above_guarded

# By its whole path, since a command might plant its own in a writable folder on PATH.
PROGRAM = "/usr/bin/sandbox-exec"
# The sockets of ssh-agent and tmux lie here.
SHARED_TEMPORARY = Path("/private/tmp")

# Only these services can be asked for anything. Launch Services, which `open` uses, is not among them.
SERVICES = (
    "com.apple.FSEvents",
    "com.apple.SecurityServer",
    "com.apple.SystemConfiguration.configd",
    "com.apple.bsd.dirhelper",
    "com.apple.logd",
    "com.apple.ocspd",
    "com.apple.system.logger",
    "com.apple.system.notification_center",
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.trustd",
    "com.apple.trustd.agent",
)

BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(allow ipc-posix-sem ipc-posix-shm)
(allow pseudo-tty)
(allow user-preference-read)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/tty")
  (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+"))"""

# Loopback alone, where the proxy is. A name's look-up could carry data out, so the name server is left out too.
NETWORK = """\
(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))"""

# Each would have another process, outside the sandbox, start a program.
WAYS_OUT = """\
(deny lsopen)
(deny appleevent-send)
(deny mach-lookup (global-name "com.apple.coreservices.launchservicesd") (global-name-prefix "com.apple.lsd."))"""


class Profile:
    """Paths go in as parameters, so that no folder's name can be read as a rule."""

    def __init__(self) -> None:
        self.lines = [BASE]
        self.parameters: list[str] = []

    def add_for_each(self, rule: str, paths: Iterable[Path], *, match: str = "subpath") -> None:
        for path in paths:
            name = f"PATH_{len(self.parameters)}"
            self.parameters.append(f"-D{name}={path}")
            self.lines.append(f'({rule} ({match} (param "{name}")))')


def confine(access: Access, argv: Sequence[str]) -> LaunchSpec:
    writable = access.writable or ()
    profile = Profile()
    profile.lines += [f'(allow mach-lookup (global-name "{service}"))' for service in SERVICES]
    if access.route:
        profile.lines.append(NETWORK)
        with_sockets = [folder for folder in writable if folder != SHARED_TEMPORARY]
        profile.add_for_each("allow network-bind network-inbound network-outbound", with_sockets)
    profile.add_for_each("allow file-write*", writable)
    # Where there is no repository yet, `git init` must be able to make one.
    protected = [path for path in access.protected if path.parent.exists()]
    profile.add_for_each("deny file-write*", [*protected, *(uncopied.path for uncopied in access.uncopied)])
    profile.add_for_each("deny file-write*", [*access.pinned, *access.replaced])
    profile.add_for_each("deny file-write-unlink", folders_above_guarded(access), match="literal")
    profile.add_for_each("deny file-read* file-write*", access.hidden)
    profile.lines.append(WAYS_OUT)
    return LaunchSpec([PROGRAM, "-p", "\n".join(profile.lines), *profile.parameters, "--", *argv])
