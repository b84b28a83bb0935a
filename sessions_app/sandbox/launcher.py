"""The small process that stands between Oda and every command: `python launcher.py PLAN COMMAND...`.

It confines the command as the plan says, and ends all its descendants when the command ends, when it gets SIGTERM,
and when Oda dies. It runs outside Django and starts once for each command, so it imports next to nothing.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which doubles the start-up time.
import ctypes
import marshal
import os
import sys

LINUX = sys.platform == "linux"
FIRST_PINNED_DESCRIPTOR = 100
CANNOT_START = 126

PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38
CAPABILITY_VERSION = 0x20080522
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_BENEATH = 1
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
READ = EXECUTE | READ_FILE | READ_DIR
EVERYTHING = (1 << 15) - 1
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
SCOPE_SOCKETS_AND_SIGNALS, FIRST_ABI_WITH_SCOPES = 3, 6

libc = ctypes.CDLL(None, use_errno=True)


def landlock_abi() -> int:
    return int(libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), 1)) if LINUX else -1


def main() -> int:
    parent, pinned, rules = marshal.loads(bytes.fromhex(sys.argv[1]))
    awaited = {signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGALRM}
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if LINUX:
        # Orphans come here instead of to init, so that neither `setsid` nor a double fork gets away.
        _checked(libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
    command = os.fork()
    if command == 0:
        _become(sys.argv[2:], pinned, rules)
    # PR_SET_PDEATHSIG would follow the thread that started us, not the process.
    signal.setitimer(signal.ITIMER_REAL, 0.25, 0.25)
    try:
        while signal.sigwait(awaited) in (signal.SIGCHLD, signal.SIGALRM) and os.getppid() == parent:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == command:
                    code = os.waitstatus_to_exitcode(ended[1])
                    return code if code >= 0 else 128 - code
        return 128 + int(signal.SIGTERM)
    finally:
        _end_descendants(command)


def _become(argv: list[str], pinned: list[str], rules: list[tuple[str, int]] | None) -> None:
    try:
        os.setsid()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        for number, path in enumerate(pinned, FIRST_PINNED_DESCRIPTOR):
            os.dup2(_pin(path), number)
        if rules is not None:
            _restrict(rules)
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"cannot start {argv[0]}: {error}\n"))
    finally:
        os._exit(CANNOT_START)


def _pin(path: str) -> int:
    """A handle to the path itself, so that a link swapped in for it cannot bring another folder into the sandbox."""
    descriptor = os.open(path, os.O_PATH)
    if os.readlink(f"/proc/self/fd/{descriptor}") != path:
        raise OSError(f"{path} was replaced by a link")
    return descriptor


def _restrict(rules: list[tuple[str, int]]) -> None:
    scopes = SCOPE_SOCKETS_AND_SIGNALS if landlock_abi() >= FIRST_ABI_WITH_SCOPES else 0
    handled = (ctypes.c_uint64 * 3)(EVERYTHING, 0, scopes)
    ruleset = _checked(libc.syscall(CREATE_RULESET, handled, ctypes.c_size_t(ctypes.sizeof(handled)), 0))
    for path, rights in rules:
        try:
            descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            continue
        allowed = rights if os.path.isdir(path) and not os.path.islink(path) else rights & FILE_RIGHTS
        rule = allowed.to_bytes(8, sys.byteorder) + descriptor.to_bytes(4, sys.byteorder)
        if allowed:
            _checked(libc.syscall(ADD_RULE, ruleset, PATH_BENEATH, rule, 0))
        os.close(descriptor)
    _checked(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _checked(libc.capset((ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()))
    _checked(libc.syscall(RESTRICT_SELF, ruleset, 0))


def _end_descendants(command: int) -> None:
    _kill(-command)
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                # Each one that dies hands its own children to us, for the next round.
                killed = [_kill(child) for child in (_children() if LINUX else [command])]
                if killed and not any(killed):
                    return
                os.waitpid(-1, 0 if killed else os.WNOHANG)
    except ChildProcessError:
        return


def _children() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and _parent_of(name) == os.getpid()]


def _parent_of(process: str) -> int:
    try:
        with open(f"/proc/{process}/stat", "rb") as status:
            return int(status.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0


def _kill(process: int) -> bool:
    try:
        os.kill(process, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    os._exit(main())
