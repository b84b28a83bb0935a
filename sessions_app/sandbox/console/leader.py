"""Does for a program what a shell would: `python leader.py RELAY,STDIN,STDOUT,STDERR COMMAND...`, in the sandbox.

The system ignores Ctrl+Z for a program that leads its own session. So this leads it, and tells the relay when the
program has stopped. Each byte from the relay is a signal to pass on. It imports next to nothing, to start quickly.
"""

import _signal as signal  # type: ignore[import-not-found]
import _thread
import os
import sys

NOT_FOUND = 127
CANNOT_START = 126


def main() -> int:
    relay, *streams = map(int, sys.argv[1].split(","))
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    program = os.fork()
    if program == 0:
        _become(sys.argv[2:], relay, streams)
    # The program gets these itself, and its end must be awaited.
    for ignored in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ignored, signal.SIG_IGN)
    _thread.start_new_thread(_pass_on_signals, (relay, program))
    while os.WIFSTOPPED(status := os.waitpid(program, os.WUNTRACED)[1]):
        os.write(relay, b"z")
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _become(argv: list[str], relay: int, streams: list[int]) -> None:
    try:
        os.setpgid(0, 0)
        os.tcsetpgrp(0, os.getpid())
        for ignored in (signal.SIGTTOU, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        for descriptor in {relay, *streams}:
            os.close(descriptor)
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"cannot start {argv[0]}: {error.strerror}\n"))
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_START)


def _pass_on_signals(relay: int, program: int) -> None:
    try:
        while number := os.read(relay, 1):
            os.killpg(program, number[0])
    except OSError:
        return


if __name__ == "__main__":
    os._exit(main())
