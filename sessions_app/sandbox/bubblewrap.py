"""The access rule as bubblewrap mounts. A later mount covers an earlier one."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from review_app.access import Access
from sessions_app.sandbox.launch import launched
from sessions_app.sandbox.launcher import FIRST_PINNED_DESCRIPTOR
from sessions_app.sandbox.policy import SYSTEM_FOLDERS

ISOLATION = ("--die-with-parent", "--new-session", "--cap-drop", "ALL", "--unshare-pid", "--unshare-ipc")
DEVICES = ("--dev", "/dev", "--proc", "/proc")


class Mounts:
    def __init__(self) -> None:
        self.options: list[str] = []
        self.pinned: list[Path] = []

    def add(self, *options: str | Path) -> None:
        self.options += map(str, options)

    def bind(self, path: Path, *, writable: bool, at: str = "") -> None:
        descriptor = FIRST_PINNED_DESCRIPTOR + len(self.pinned)
        self.pinned.append(path)
        self.add("--bind-fd" if writable else "--ro-bind-fd", str(descriptor), at or path)


def confine(program: str, access: Access, argv: Sequence[str], cwd: Path) -> list[str]:
    mounts = Mounts()
    scaffolding = _whole_system(mounts, access) if access.readable is None else _own_folders(mounts, access)
    # The name servers' file is often a link into /run.
    name_servers = os.path.realpath("/etc/resolv.conf")
    if name_servers.startswith("/run/"):
        mounts.add("--ro-bind-try", name_servers, name_servers)
    for folder in sorted({*(access.writable or ()), *_anchors(access)} - {Path("/")}):
        mounts.bind(folder, writable=True)
    _protect(mounts, access)
    for folder in access.hidden:
        if folder.exists() and (access.readable is None or _within(folder, access.readable)):
            mounts.add("--perms", "0000", "--tmpfs", folder, "--remount-ro", folder)
    for folder in scaffolding:
        mounts.add("--remount-ro", folder)
    network = () if access.network else ("--unshare-net",)
    options = [*ISOLATION, *network, *mounts.options, "--chdir", str(cwd)]
    return launched([program, *options, "--", *argv], pinned=mounts.pinned)


def _whole_system(mounts: Mounts, access: Access) -> list[Path]:
    """Returns the folders to make read-only once all mount points are made."""
    mounts.bind(Path("/"), writable=access.may_write(Path("/")))
    # /run holds the sockets of services that would act for a command outside the sandbox.
    mounts.add(*DEVICES, "--tmpfs", "/run")
    mounts.add("--ro-bind-try", "/run/current-system", "/run/current-system")
    if access.workspace.is_relative_to("/run") or access.workspace.is_relative_to("/dev"):
        mounts.bind(access.workspace, writable=False)
    return [Path("/run")]


def _own_folders(mounts: Mounts, access: Access) -> list[Path]:
    mounts.add(*DEVICES, "--unshare-uts", "--unshare-cgroup-try")
    mounts.bind(access.temporary[0], writable=True, at="/tmp")
    for folder in sorted(access.readable or ()):
        mounts.bind(folder, writable=False)
    for link in filter(os.path.islink, SYSTEM_FOLDERS):
        mounts.add("--symlink", os.readlink(link), link)
    return [Path("/")] if access.may_write(access.temporary[0]) else [Path("/"), Path("/tmp")]


def _anchors(access: Access) -> Iterator[Path]:
    """The writable folders above a guarded path. A mount point cannot be renamed, to make way for a substitute."""
    for guarded in access.protected + access.hidden:
        for folder in guarded.parents:
            if access.may_write(folder) and folder.is_dir() and _is_real(folder):
                yield folder


def _protect(mounts: Mounts, access: Access) -> None:
    for path in access.protected:
        if not (access.may_write(path.parent) and _is_real(path)):
            continue
        if path.parent.is_file():
            # A linked worktree's .git is a file that says where the hooks and config are.
            mounts.bind(path.parent, writable=False)
        elif path.exists():
            mounts.bind(path, writable=False)
        elif path.parent.is_dir() and path.name == "hooks":
            mounts.add("--tmpfs", path, "--remount-ro", path)


def _is_real(path: Path) -> bool:
    return os.path.realpath(path) == str(path)


def _within(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
