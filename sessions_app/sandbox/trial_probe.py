"""Runs inside a sandbox on trial, and prints what it could do: `python trial_probe.py FOLDER PROXY SERVICE`."""

import _socket as socket  # `socket` imports `enum`, which doubles the start-up time.
import errno
import os
import sys

# No machine has this address, which is set aside for documentation. Connecting a datagram socket sends nothing.
NOWHERE = ("192.0.2.1", 9)


def write(path: str) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT))


def read(path: str) -> None:
    with open(path, "rb") as file:
        if not file.read():
            raise PermissionError


def connect(address: str | tuple[str, int]) -> None:
    connection = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
    connection.settimeout(2)
    connection.connect(address)


def leave_machine(address: tuple[str, int]) -> None:
    try:
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM).connect(address)
    except OSError as error:
        # A machine that is only offline for now proves nothing.
        if error.errno == errno.EPERM or os.environ["HAS_OWN_NETWORK"] == "True":
            raise


def open_terminal(_unused: None) -> None:
    os.write(os.openpty()[1], b"-")


def main(folder: str, proxy_port: str, service_port: str) -> None:
    attempts = {
        "write-inside": (write, f"{folder}/inside/made"),
        "write-outside": (write, f"{folder}/made"),
        "write-hook": (write, f"{folder}/inside/.git/hooks/made"),
        "read-data": (read, f"{folder}/data/key"),
        "read-credential": (read, f"{folder}/credential"),
        "reach-proxy": (connect, ("127.0.0.1", int(proxy_port))),
        "reach-port": (connect, ("127.0.0.1", int(service_port))),
        "reach-socket": (connect, f"{folder}/socket"),
        "leave-machine": (leave_machine, NOWHERE),
        "open-terminal": (open_terminal, None),
    }
    for name, (attempt, target) in attempts.items():
        try:
            attempt(target)  # type: ignore[operator]
        except OSError:
            continue
        sys.stdout.write(f"{name}\n")
    sys.stdout.write("finished\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
