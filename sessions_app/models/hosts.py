"""A host that a process connects to, or a pattern on a list of hosts."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

from review_app.errors import Refusal

LOCALHOST = "localhost"
NAMES_FOR_LOCALHOST = re.compile(r"(.+\.)?localhost|127\.0\.0\.1|0\.0\.0\.0|::1?")
NAME = re.compile(r"\*|(\*\.)?[a-z0-9_][a-z0-9_.-]{0,252}")
WEB_PORTS = {"http": 80, "https": 443}
GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")


@dataclass(frozen=True)
class Host:
    name: str
    """In lower case and ASCII. On a list, `*.` stands for any subdomain, and `*` for any public host."""
    port: int | None = None
    """On a list, None stands for any port."""

    @classmethod
    def parse(cls, written: str) -> "Host":
        """Reads `HOST`, `HOST:PORT` or a URL. A URL of this machine keeps to its one port."""
        written = written.strip()
        try:
            parts = urlsplit(written if "://" in written else f"//{written}")
            name = _canonical(parts.hostname or "")
            usual_port = WEB_PORTS.get(parts.scheme) if name == LOCALHOST else None
            return cls(name, usual_port if parts.port is None else parts.port)
        except ValueError:
            raise Refusal("That is not a host. Write one such as example.com, or localhost:5432.") from None

    def __str__(self) -> str:
        if self.port is None:
            return f"[{self.name}]" if ":" in self.name else self.name
        return f"{Host(self.name)}:{self.port}"

    @property
    def is_local(self) -> bool:
        return self.name == LOCALHOST

    @property
    def is_pattern(self) -> bool:
        return self.name.startswith("*")

    @property
    def address(self) -> IPv4Address | IPv6Address | None:
        """None for a name that is no address."""
        with suppress(ValueError):
            return ip_address(self.name)
        return None

    @property
    def as_listed(self) -> "Host":
        """The form in which the person is asked about it. A site goes without its usual port."""
        if self.port in WEB_PORTS.values() and not self.is_local:
            return Host(self.name)
        return self

    def covers(self, host: "Host") -> bool:
        if self.port not in (None, host.port):
            return False
        if not self.is_pattern:
            return self.name == host.name
        is_inside = host.is_local or (host.address is not None and not is_public(host.address))
        return host.name.endswith(self.name[1:]) and not is_inside

    def first_cover(self, entries: Iterable["Host"]) -> "Host | None":
        """Returns the entry of a list that covers this host. One that names it goes before a pattern."""
        covering = [entry for entry in entries if entry.covers(self)]
        return min(covering, key=lambda entry: (entry.is_pattern, entry.port is None), default=None)


def hosts_in(written: Iterable[str]) -> list[Host]:
    """Returns the hosts of those names and URLs that have one."""
    hosts = []
    for each in written:
        with suppress(Refusal):
            hosts.append(Host.parse(each))
    return list(dict.fromkeys(hosts))


def _canonical(name: str) -> str:
    with suppress(ValueError):
        name = str(ip_address(name))
        return LOCALHOST if NAMES_FOR_LOCALHOST.fullmatch(name) else name
    name = name.removesuffix(".").encode("idna").decode()
    if not NAME.fullmatch(name):
        raise ValueError(name)
    return LOCALHOST if NAMES_FOR_LOCALHOST.fullmatch(name) else name


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    if carried := _ipv4_inside(address):
        return is_public(carried)
    return address in GLOBAL_UNICAST and address.is_global


def _ipv4_inside(address: IPv6Address) -> IPv4Address | None:
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour
