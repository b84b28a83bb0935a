"""A network namespace with only loopback in it, which commands can join and in which Oda can open sockets."""

import marshal
import os
import socket
import subprocess
import sys
import threading

from sessions_app.sandbox import holder

PATIENCE_SECONDS = 20


class Namespace:
    """A namespace and its holder, which last until it is closed or Oda ends. Every method may raise OSError."""

    def __init__(self, bubblewrap: str) -> None:
        self._lock = threading.Lock()
        self._handles: list[int] = []
        self._holder, their_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._holder.settimeout(PATIENCE_SECONDS)
        with their_end:
            self._process = _start_holder(bubblewrap, their_end.fileno())
        self._handles = self._receive_descriptors()
        if not self._handles:
            _, errors = self._process.communicate()
            self.close()
            raise OSError(errors.decode(errors="replace").strip() or "its process ended at once")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def to_join(self) -> tuple[tuple[str, int], ...]:
        """The path and inode of each namespace, as a `Route` holds them."""
        return tuple((f"/proc/{os.getpid()}/fd/{handle}", os.fstat(handle).st_ino) for handle in self._handles)

    def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        """Returns a TCP socket that belongs to the namespace, whoever then binds or connects it."""
        with self._lock:
            self._holder.send(bytes([family]))
            descriptors = self._receive_descriptors()
        if not descriptors:
            raise OSError("the chat's network has no such kind of socket")
        return socket.socket(fileno=descriptors[0])

    def listening(self) -> holder.Listening:
        with self._lock:
            self._holder.send(bytes([holder.LIST_PORTS]))
            answer = self._holder.recv(holder.MESSAGE_BYTES)
        if not answer:
            raise OSError("the chat's network has lost its process")
        found: holder.Listening = marshal.loads(answer)
        return found

    def end_holder(self) -> None:
        """Afterwards it can only be joined."""
        with self._lock, self._process:
            self._holder.close()

    def close(self) -> None:
        self.end_holder()
        while self._handles:
            os.close(self._handles.pop())

    def _receive_descriptors(self) -> list[int]:
        return socket.recv_fds(self._holder, 1, maxfds=2)[1]


def _start_holder(bubblewrap: str, descriptor: int) -> "subprocess.Popen[bytes]":
    # Bubblewrap makes the namespaces, since AppArmor may allow that to no other program.
    options = ["--dev-bind", "/", "/", "--unshare-net"]
    if os.geteuid() != 0:
        options += ["--unshare-user", "--cap-add", "CAP_NET_ADMIN"]
    return subprocess.Popen(
        [bubblewrap, *options, sys.executable, "-I", "-S", holder.__file__, str(descriptor)],
        cwd="/",
        env={},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        pass_fds=[descriptor],
        start_new_session=True,
    )
