"""The small process that stands between Oda and every command: `python launcher.py ORDERS COMMAND...`.

It confines the command as ordered, and ends all its descendants when the command ends, when it goes past a cap, on
SIGTERM, and when Oda dies. It runs outside Django and starts once for each command, so it imports next to nothing.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which doubles the start-up time.
import ctypes
import errno
import marshal
import os
import sys
import time

LINUX = sys.platform == "linux"
CARRIED_PREFIX = "ODA_FOR_COMMAND_"
VARIABLES_DESCRIPTOR = 99
FIRST_HANDLE_DESCRIPTOR = 100
CANNOT_START = 126
TICK_SECONDS = 0.25
KILL_SECONDS = 5
MIB = 1024 * 1024
AWAITED_SIGNALS = {signal.SIGCHLD, signal.SIGALRM, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}

# From the kernel's prctl.h and capability.h.
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION = 0x20080522

# From the kernel's memfd.h, sched.h and mount.h.
MFD_CLOEXEC = 1
CLONE_NEWNS = 0x20000
MS_REMOUNT = 1 << 5
MS_BIND = 1 << 12
MS_REC = 1 << 14
MS_SLAVE = 1 << 19
MS_RDONLY_NOSUID_NODEV_NOEXEC = 0b1111

# From the kernel's landlock.h: three system calls, and the rights that a rule can give.
CREATE_RULESET = 444
ADD_RULE = 445
RESTRICT_SELF = 446
PATH_BENEATH = 1
EXECUTE = 1 << 0
WRITE_FILE = 1 << 1
READ_FILE = 1 << 2
READ_DIR = 1 << 3
TRUNCATE = 1 << 14
READ = EXECUTE | READ_FILE | READ_DIR
EVERYTHING = (1 << 15) - 1
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
SCOPE_SOCKETS_AND_SIGNALS = 3
FIRST_ABI_WITH_SCOPES = 6

Paths = list[tuple[bytes, int]]
Confinement = tuple[Paths | None, Paths | None, int, list[bytes], list[bytes], list[tuple[str, int]]]
"""The handles, rules, capabilities, covered paths, pinned links and namespaces of a `LaunchSpec`."""
libc = ctypes.CDLL(None, use_errno=True)


def landlock_abi() -> int:
    if not LINUX:
        return -1
    return int(libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), 1))


class PastCap(Exception):
    """Its text follows "the command was stopped for"."""


class Meter:
    """Adds up what the processes in a bubblewrap sandbox use.

    The kernel's memory limits are for each process, and count address space that Node, Go and Java only reserve.
    """

    def __init__(self, command: int, memory_bytes: int, tasks: int) -> None:
        self._command = command
        self._memory_bytes = memory_bytes
        self._tasks = tasks
        self._root = ""

    def check(self) -> None:
        if not (self._memory_bytes or self._tasks):
            return
        statuses = {process: _numbers_in(f"{process}/status") for process in self._processes()}
        if 0 < self._tasks < sum(status.get(b"Threads", 0) for status in statuses.values()):
            raise PastCap(f"running more than {self._tasks:,} processes and threads")
        # A page that forked processes share is in the status of each. Their true shares are slow to read.
        if self._is_too_much(list(statuses.values())) and self._is_too_much(_shares_of_memory(statuses)):
            raise PastCap(f"using more than {self._memory_bytes // MIB:,} MiB of memory")

    def _processes(self) -> list[str]:
        """The sandbox's own /proc lists them, which spares a search through all of the machine's."""
        if not self._root:
            descendants = _descendants(self._command)
            self._root = next(filter(None, map(_root_of_sandbox, descendants[:2])), "")
            return [f"/proc/{process}" for process in descendants]
        try:
            return [f"{self._root}/proc/{name}" for name in os.listdir(f"{self._root}/proc") if name.isdigit()]
        except OSError:
            self._root = ""
            return []

    def _is_too_much(self, processes: list[dict[bytes, int]]) -> bool:
        private = 1024 * sum(sizes.get(b"RssAnon", 0) + sizes.get(b"VmSwap", 0) for sizes in processes)
        shared = 1024 * sum(sizes.get(b"RssShmem", 0) for sizes in processes)
        return 0 < self._memory_bytes < private + max(shared, self._bytes_in_dev_shm())

    def _bytes_in_dev_shm(self) -> int:
        if not self._root:
            return 0
        try:
            disk = os.statvfs(f"{self._root}/dev")
        except OSError:
            return 0
        return (disk.f_blocks - disk.f_bfree) * disk.f_frsize


def _root_of_sandbox(process: int) -> str:
    """Empty for a process outside the sandbox, and while bubblewrap is still setting it up."""
    root = f"/proc/{process}/root"
    try:
        return root if os.stat(f"{root}/proc").st_dev != os.stat("/proc").st_dev else ""
    except OSError:
        return ""


def _shares_of_memory(statuses: dict[str, dict[bytes, int]]) -> list[dict[bytes, int]]:
    """Each status, with its sizes replaced by the process's share where that can be read."""
    names = {b"Pss_Anon": b"RssAnon", b"Pss_Shmem": b"RssShmem", b"SwapPss": b"VmSwap"}
    shares = []
    for process in statuses:
        rollup = _numbers_in(f"{process}/smaps_rollup")
        corrected = {names[name]: rollup[name] for name in names.keys() & rollup.keys()}
        shares.append(_numbers_in(f"{process}/status") | corrected)
    return shares


def _numbers_in(path: str) -> dict[bytes, int]:
    """From lines such as `VmSwap: 12 kB`. Empty once the process has ended."""
    try:
        with open(path, "rb", buffering=0) as file:
            lines = [line.split() for line in file.read().split(b"\n")]
    except OSError:
        return {}
    return {words[0][:-1]: int(words[1]) for words in lines if len(words) > 1 and words[1].isdigit()}


def main() -> int:
    oda, grace_seconds, confinement, caps = marshal.loads(bytes.fromhex(sys.argv[1]))
    memory_bytes, tasks, file_bytes = caps
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED_SIGNALS)
    if LINUX:
        # Orphans come here instead of to init, so that neither `setsid` nor a double fork gets away.
        _checked(libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
    command = os.fork()
    if command == 0:
        _become(sys.argv[2:], confinement, memory_bytes, file_bytes)
    # A tick notices that Oda has died. PR_SET_PDEATHSIG would follow the thread that started us, not the process.
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    try:
        return _wait_for(command, oda, Meter(command, memory_bytes, tasks))
    except PastCap as excess:
        # A runaway gets no time to tidy up. Its output must have ended, for the cause to be the last line.
        _kill_descendants(command)
        remedy = "Do less at once, or ask an administrator to raise the cap."
        os.write(2, f"\nError: the command was stopped for {excess}. {remedy}\n".encode())
        return 128 + int(signal.SIGKILL)
    finally:
        _ask_descendants_to_end(command, grace_seconds)
        _kill_descendants(command)


def _wait_for(command: int, oda: int, meter: Meter) -> int:
    """The exit code, as a shell would give it."""
    while signal.sigwait(AWAITED_SIGNALS) in (signal.SIGCHLD, signal.SIGALRM) and os.getppid() == oda:
        statuses = _collect_ended()
        if command in statuses:
            code = os.waitstatus_to_exitcode(statuses[command])
            return code if code >= 0 else 128 - code
        meter.check()
    return 128 + int(signal.SIGTERM)


def _become(argv: list[str], confinement: Confinement, memory_bytes: int, file_bytes: int) -> None:
    handles, rules, capabilities, covered, pinned, namespaces = confinement
    try:
        os.setsid()
        if handles is None and os.isatty(0):
            _take_the_terminal()
        if memory_bytes:
            _be_first_to_go_when_memory_runs_out()
        if file_bytes:
            _cap_files(file_bytes)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        # Python ignores the first two, and `nohup oda serve &` the others. A command would inherit that.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(ignored, signal.SIG_DFL)
        environment = _commands_environment()
        if handles is not None:
            _hand_to_bubblewrap(handles, environment)
            _join(namespaces)
            if covered or pinned:
                _checked(libc.unshare(CLONE_NEWNS))
                _checked(_mount(b"/", MS_REC | MS_SLAVE))
            _cover(covered)
            _pin(pinned)
            environment = {}
        if rules is not None:
            _restrict(rules, capabilities)
        os.execvpe(argv[0], argv, environment)
    except Exception as error:
        reason = getattr(error, "strerror", None) or error
        os.write(2, os.fsencode(f"cannot start {argv[0]}: {reason}\n"))
    finally:
        os._exit(CANNOT_START)


def _take_the_terminal() -> None:
    import fcntl
    import termios

    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def _be_first_to_go_when_memory_runs_out() -> None:
    """Many commands can fill the machine between them, each within its cap. The kernel must then spare Oda."""
    try:
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        # Some containers forbid it, and the caps work without.
        return


def _cap_files(file_bytes: int) -> None:
    import resource

    _, servers_own = resource.getrlimit(resource.RLIMIT_FSIZE)
    if servers_own != resource.RLIM_INFINITY:
        file_bytes = min(file_bytes, servers_own)
    resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    # The signal for a file past the cap would leave a core dump in the workspace.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _commands_environment() -> dict[bytes, bytes]:
    prefix = CARRIED_PREFIX.encode()
    carried = {name.removeprefix(prefix): value for name, value in os.environb.items() if name.startswith(prefix)}
    plain = {name: value for name, value in os.environb.items() if not name.startswith(prefix) and name != b"LC_ALL"}
    return carried | plain


def _hand_to_bubblewrap(handles: Paths, environment: dict[bytes, bytes]) -> None:
    for number, (path, flags) in enumerate(handles, FIRST_HANDLE_DESCRIPTOR):
        os.dup2(_open_without_links(path, flags), number)
    # The variables go through a file, since every user of the machine can read a command line.
    options = b"".join(b"--setenv\0%s\0%s\0" % variable for variable in environment.items())
    # A Python that was built for an old C library, as conda's is, has no `os.memfd_create`.
    file = _checked(libc.memfd_create(b"variables", MFD_CLOEXEC))
    os.pwrite(file, options, 0)
    os.dup2(file, VARIABLES_DESCRIPTOR)


def _join(namespaces: list[tuple[str, int]]) -> None:
    # All are opened first, since Oda's descriptors cannot be reached from another user namespace.
    for descriptor, inode in [(os.open(path, os.O_RDONLY), inode) for path, inode in namespaces]:
        if os.fstat(descriptor).st_ino != inode:
            raise OSError("the chat's network has been closed")
        _checked(libc.setns(descriptor, 0))


def _cover(paths: list[bytes]) -> None:
    """Mounts a device that cannot be opened on each path. Bubblewrap would make a file where one has just gone."""
    for path in paths:
        result = _mount(path, MS_BIND)
        if ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
            _checked(result)
        if result == 0:
            # Bubblewrap would do this too, and fail if the path had gone by then.
            _mount(path, MS_BIND | MS_REMOUNT | MS_RDONLY_NOSUID_NODEV_NOEXEC)


def _pin(links: list[bytes]) -> None:
    """Mounts each link on itself, since a mount point cannot be removed. Bubblewrap would follow the link."""
    for link in links:
        # The remount needs a handle on the new mount. Bubblewrap then finds no flag to add, and leaves it alone.
        for flags in (MS_BIND, MS_BIND | MS_REMOUNT | MS_RDONLY_NOSUID_NODEV_NOEXEC):
            handle = b"/proc/self/fd/%d" % _open_without_links(link, os.O_PATH | os.O_NOFOLLOW)
            _checked(_mount(handle, flags, source=handle))


def _mount(path: bytes, flags: int, source: bytes = b"/dev/null") -> int:
    result: int = libc.mount(source, path, None, ctypes.c_ulong(flags), None)
    return result


def _open_without_links(path: bytes, flags: int) -> int:
    """A link that was swapped in for the path must not bring another folder into the sandbox."""
    descriptor = os.open(path, flags)
    if os.readlink(b"/proc/self/fd/%d" % descriptor) != path:
        raise OSError(f"{os.fsdecode(path)} was replaced by a link")
    return descriptor


def _restrict(rules: Paths, capabilities: int) -> None:
    scopes = SCOPE_SOCKETS_AND_SIGNALS if landlock_abi() >= FIRST_ABI_WITH_SCOPES else 0
    handled = (ctypes.c_uint64 * 3)(EVERYTHING, 0, scopes)
    ruleset = _checked(libc.syscall(CREATE_RULESET, handled, ctypes.c_size_t(ctypes.sizeof(handled)), 0))
    for path, rights in rules:
        _allow(ruleset, path, rights)
    _checked(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    this_process = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0)
    effective_and_permitted = (ctypes.c_uint32 * 6)(capabilities, capabilities)
    _checked(libc.capset(this_process, effective_and_permitted))
    _checked(libc.syscall(RESTRICT_SELF, ruleset, 0))


def _allow(ruleset: int, path: bytes, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, PermissionError):
        return
    if os.path.islink(path) or not os.path.isdir(path):
        rights &= FILE_RIGHTS
    if rights:
        rule = rights.to_bytes(8, sys.byteorder) + descriptor.to_bytes(4, sys.byteorder)
        _checked(libc.syscall(ADD_RULE, ruleset, PATH_BENEATH, rule, 0))
    os.close(descriptor)


def _ask_descendants_to_end(command: int, grace_seconds: float) -> None:
    """TERM lets a program tidy up, as git does by removing its lock files."""
    deadline = time.monotonic() + grace_seconds
    if not _any_left(command):
        return
    for process in _descendants(command):
        _send(process, signal.SIGTERM)
    while _any_left(command) and time.monotonic() < deadline:
        signal.sigwait({signal.SIGCHLD, signal.SIGALRM})


def _kill_descendants(command: int) -> None:
    # One that cannot be killed, such as another user's after sudo, must not hold the command's step for ever.
    deadline = time.monotonic() + KILL_SECONDS
    while _any_left(command) and time.monotonic() < deadline:
        for process in _descendants(command):
            _send(process, signal.SIGKILL)
        signal.sigwait({signal.SIGCHLD, signal.SIGALRM})


def _any_left(command: int) -> bool:
    _collect_ended()
    if not LINUX:
        return _send(-command, 0)
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _collect_ended() -> dict[int, int]:
    """The status of each child that has ended since the last call."""
    statuses: dict[int, int] = {}
    while True:
        try:
            child, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return statuses
        if child == 0:
            return statuses
        statuses[child] = status


def _descendants(command: int) -> list[int]:
    if not LINUX:
        # Only the command's process group can be reached there, which a negative number names.
        return [-command]
    children_of: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        children_of.setdefault(_parent_of(name), []).append(int(name))
    family = [os.getpid()]
    for member in family:
        family.extend(children_of.pop(member, ()))
    return family[1:]


def _parent_of(process: str) -> int:
    try:
        with open(f"/proc/{process}/stat", "rb", buffering=0) as status:
            after_name = status.read(512).rpartition(b")")[2]
        return int(after_name.split()[1])
    except (OSError, IndexError):
        return 0


def _send(process: int, number: int) -> bool:
    try:
        os.kill(process, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    os._exit(main())
