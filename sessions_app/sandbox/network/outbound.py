"""Connects to a host for a sandbox, if its gate admits that: directly, or through the person's own proxy."""

import socket
from base64 import b64encode
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Protocol
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from sessions_app.models.hosts import Host, is_public
from sessions_app.sandbox import package_managers
from sessions_app.sandbox.network import own_services

CONNECT_SECONDS = 20
LOOPBACK_ADDRESSES = ["127.0.0.1", "::1"]


class Gate(Protocol):
    """Decides where a process may connect. It is called on the connection's own thread, and may take its time."""

    def admit(self, host: Host) -> Host | None:
        """Returns the entry of a list, or the person's answer, that covers the host. None refuses it."""

    def note_reached(self, host: Host) -> None: ...


class NotAdmitted(OSError):
    def __init__(self, host: Host) -> None:
        super().__init__(f"Oda's sandbox does not allow {host.as_listed}")


@dataclass(frozen=True)
class Outbound:
    connection: socket.socket
    proxy_headers: list[tuple[str, str]] | None = None
    """Only if the connection is to another proxy, which has yet to be told the host: what it must be sent."""


def connect(host: Host, gate: Gate, scheme: str = "https") -> Outbound:
    """Raises OSError if the host is not admitted, or does not answer."""
    # The name is looked up only afterwards, since a look-up can itself carry data out.
    entry = gate.admit(host)
    if entry is None:
        raise NotAdmitted(host)
    upstream = "" if host.is_local or proxy_bypass(str(host)) else _proxy_in_environment(scheme)
    in_settings = package_managers.proxy_in_settings()
    try:
        addresses = _addresses_of(host)
    except socket.gaierror:
        if not (upstream or in_settings):
            raise
        addresses = []  # Behind a company's proxy, often only that knows the outside's names.
    for address in addresses:
        _check_address(own_services.at_address(address, host.port), host, entry, gate)
    if all(is_public(ip_address(address)) for address in addresses) and not proxy_bypass(str(host)):
        upstream = upstream or in_settings
    outbound = _to_upstream(upstream) if upstream else Outbound(_to_first_of(addresses, host.port or 0))
    gate.note_reached(host)
    return outbound


def _addresses_of(host: Host) -> list[str]:
    if host.is_local:
        return LOOPBACK_ADDRESSES
    found = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _check_address(real: Host, named: Host, entry: Host, gate: Gate) -> None:
    """Has the gate admit the address too, where a name leads somewhere that the entry for it cannot have meant."""
    if real == named:
        return
    address = real.address or ip_address("127.0.0.1")
    is_on_intranet = not (address.is_loopback or address.is_link_local)
    is_meant = not entry.is_pattern and (entry.port is not None or is_on_intranet)
    needs_own_entry = own_services.includes(real) or not (is_public(address) or is_meant)
    if needs_own_entry and gate.admit(real) is None:
        raise NotAdmitted(real)


def _to_first_of(addresses: list[str], port: int) -> socket.socket:
    """Connects to the very addresses that were checked, so that a second look-up cannot give another."""
    errors = []
    for address in addresses:
        try:
            return socket.create_connection((address, port), CONNECT_SECONDS)
        except OSError as error:
            errors.append(error)
    raise errors[0] if errors else OSError("its name is not known")


def _proxy_in_environment(scheme: str) -> str:
    proxies = getproxies()
    return proxies.get(scheme) or proxies.get("all") or ""


def _to_upstream(written: str) -> Outbound:
    upstream = urlsplit(written if "://" in written else f"http://{written}")
    if upstream.scheme != "http":
        raise OSError(f"Oda's sandbox can go on through an http proxy only, and yours is {upstream.scheme}")
    headers = []
    if upstream.username:
        sign_in = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
        headers.append(("Proxy-Authorization", f"Basic {b64encode(sign_in.encode()).decode()}"))
    return Outbound(socket.create_connection((upstream.hostname, upstream.port or 80), CONNECT_SECONDS), headers)
