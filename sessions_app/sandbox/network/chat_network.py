"""The network that all of a chat's processes share, and each process's way out of it.

Where the sandbox cannot give a chat a network of its own, its processes stay on the machine's, and still get the proxy.
"""

import os
import socket
import threading
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from functools import partial

from review_app.access import Access, Route
from review_app.errors import Refusal
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.models import Account, Session
from sessions_app.models.hosts import LOCALHOST, Host
from sessions_app.sandbox import backends, environment
from sessions_app.sandbox.namespace import Namespace
from sessions_app.sandbox.network import outbound, proxy, sockets
from sessions_app.sandbox.network.outbound import Gate, Outbound
from sessions_app.sandbox.network.ports import Ports
from sessions_app.sandbox.network.sockets import Listener

PORT_CHECK_SECONDS = 0.25
IDLE_SECONDS = 600
MOST_IDLE = 8
CONNECTIONS_A_CHAT = 256

_networks: dict[Hashable, "Network"] = {}
_lock = threading.Lock()


class Link:
    """One process's place in its chat's network. Whoever opened it must close it."""

    def __init__(self, scope: Session | Account, access: Access, gate: Gate) -> None:
        """Joins the network of a chat, which its helpers share, or that of an account for work outside any chat."""
        account = scope if isinstance(scope, Account) else Account.of(scope.owner)
        key = scope.pk if isinstance(scope, Account) else scope.main_chat.pk
        self.access = access
        """With the route to start the process on."""
        self.gate = gate
        self.account = account
        self.own_ports: set[int] = set()
        """Those on which Oda itself listens for the process."""
        self.admitted_ports: set[int] = set()
        self.cleanup = ExitStack()
        """What ends with the link. Its owner may add what else must last as long as the process."""
        self._network: Network | None = None
        # An ordinary account gets no network at all rather than the machine's.
        if access.writable is not None and (account.is_trusted or backends.in_use().has_own_networks):
            try:
                self._open(key)
            except OSError as error:
                self.close()
                raise Refusal(f"The chat's network could not be set up: {error}. Run oda check.") from error

    @property
    def has_own_network(self) -> bool:
        return bool(self.access.route and self.access.route.namespaces)

    @property
    def namespace(self) -> Namespace | None:
        return self._network.namespace if self._network else None

    def bound_socket(self) -> socket.socket:
        """Returns a socket on a free port of the loopback that the process sees."""
        namespace = self.namespace
        bound = sockets.bind(namespace.new_socket(socket.AF_INET) if namespace else socket.socket(), "127.0.0.1", 0)
        self.own_ports.add(bound.getsockname()[1])
        return bound

    def close(self) -> None:
        self.cleanup.close()

    def _open(self, key: Hashable) -> None:
        with _lock:
            network = _networks.get((os.getpid(), key))
            if network is None or network.is_broken:
                network = _networks[os.getpid(), key] = Network()
            network.links.append(self)
        self._network = network
        self.cleanup.callback(network.remove, self)
        network.get_ready(self)
        # Each process has a port of its own, which tells the proxy whose connection it is.
        listener = Listener(self.bound_socket(), partial(proxy.serve, connect=self._connect), network.room)
        self.cleanup.callback(listener.close)
        namespaces = network.namespace.to_join if network.namespace else ()
        self.access = replace(self.access, route=Route(listener.port, namespaces))

    def _connect(self, host: Host, scheme: str) -> Outbound:
        # Some programs send even localhost to the proxy, and mean the chat's own server.
        ports = self._network and self._network.ports
        if host.is_local and ports and (server := ports.connect_inside(host.port or 0)):
            return Outbound(server)
        return outbound.connect(host, self.gate, scheme)


@asynccontextmanager
async def linked(scope: Session | Account, access: Access, gate: Gate) -> AsyncIterator[Link]:
    link = await uninterrupted(in_thread(Link, scope, access, gate))
    with closing(link):
        yield link


class Network:
    """A namespace with its mirrored and published ports. It ends by itself once it has been idle for a while."""

    def __init__(self) -> None:
        self.links: list[Link] = []
        self.namespace: Namespace | None = None
        self.ports: Ports | None = None
        self.room = threading.Semaphore(CONNECTIONS_A_CHAT)
        self._changing = threading.Lock()
        self._woken = threading.Event()
        self._idle_since = time.monotonic()
        threading.Thread(target=self._watch, name="oda-network", daemon=True).start()

    @property
    def is_broken(self) -> bool:
        return self.namespace is not None and not self.namespace.is_alive

    def get_ready(self, link: Link) -> None:
        """Starts the namespace if need be, and mirrors the machine's ports as they are now."""
        sandbox = backends.in_use()
        with self._changing:
            if self.namespace is None and sandbox.has_own_networks:
                self.namespace = Namespace(sandbox.bubblewrap)
                self.ports = Ports(self.namespace, self.room, self._serve_mirrored)
            if self.ports:
                self.ports.mirror(partial(_is_offered, link.account))
        self._woken.set()

    def remove(self, link: Link) -> None:
        with _lock:
            self.links.remove(link)
            self._idle_since = time.monotonic()
            idle = sorted((each for each in _networks.values() if not each.links), key=lambda each: each._idle_since)
        for network in idle[:-MOST_IDLE]:
            network._idle_since -= IDLE_SECONDS
            network._woken.set()

    def _watch(self) -> None:
        while not self._forget_if_idle():
            self._woken.wait(PORT_CHECK_SECONDS if self.links else IDLE_SECONDS)
            if self._woken.is_set():
                self._woken.clear()
                time.sleep(PORT_CHECK_SECONDS)
            with self._changing, suppress(OSError):
                self._update_ports(list(self.links))
        if self.ports and self.namespace:
            self.ports.close()
            self.namespace.close()

    def _update_ports(self, links: list[Link]) -> None:
        if self.ports is None:
            return
        if not links:
            self.ports.unpublish()
            return
        self.ports.mirror(partial(_is_offered, links[-1].account))
        if not environment.is_team_server():
            self.ports.publish(but_for=[port for link in self.links for port in tuple(link.own_ports)])

    def _forget_if_idle(self) -> bool:
        with _lock:
            if self.links or time.monotonic() - self._idle_since < IDLE_SECONDS:
                return False
            for key in [key for key, network in _networks.items() if network is self]:
                del _networks[key]
            return True

    def _serve_mirrored(self, port: int, client: socket.socket) -> None:
        """Leads a connection to the machine's port, if a gate admits it."""
        # Nothing tells which process has connected. It counts as one that has used the port, or else the newest.
        links = list(self.links)
        if not links:
            return
        link = next((link for link in links if port in link.admitted_ports), links[-1])
        with outbound.connect(Host(LOCALHOST, port), link.gate).connection as server:
            link.admitted_ports.add(port)
            sockets.relay(client, server)


def _is_offered(account: Account, host: Host) -> bool:
    return account.is_trusted or host.first_cover(account.listed_hosts) is not None
