"""Finds the ports on which a process or its descendants listen."""

import os
from collections.abc import Iterator
from contextlib import suppress

import psutil

from sessions_app.sandbox import holder
from sessions_app.sandbox.namespace import Namespace
from sessions_app.sandbox.network.ports import on_loopback


class ProcessPorts:
    def __init__(self, process_id: int, namespace: Namespace | None) -> None:
        self._process_id = process_id
        self._namespace = namespace
        self._in_network: holder.Listening = []
        self._own: holder.Listening = []

    def read(self) -> dict[int, str]:
        """Returns, by port, the loopback address that it answers on."""
        if self._namespace is None:
            return on_loopback(list(self._on_this_machine()))
        # psutil sees only the machine's network. Asking the chat's is quick, and its answer seldom changes.
        in_network = self._namespace.listening()
        if in_network != self._in_network:
            held = set(self._open_files())
            self._own = [(address, port, inode) for address, port, inode in in_network if f"socket:[{inode}]" in held]
            self._in_network = in_network
        return on_loopback(self._own)

    def _on_this_machine(self) -> Iterator[tuple[str, int, int]]:
        for process in self._descendants():
            with suppress(psutil.Error):
                for found in process.net_connections("tcp"):
                    if found.status == psutil.CONN_LISTEN:
                        yield found.laddr[0], found.laddr[1], 0

    def _open_files(self) -> Iterator[str]:
        for process in self._descendants():
            with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as descriptors:
                for descriptor in descriptors:
                    with suppress(OSError):
                        yield os.readlink(descriptor)

    def _descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return psutil.Process(self._process_id).children(recursive=True)
        return []
