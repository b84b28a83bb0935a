"""HTTP requests that reach public addresses only."""

import asyncio
import socket
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from ipaddress import ip_address
from typing import TYPE_CHECKING

from review_app.errors import Refusal
from sessions_app.executors import in_database, in_thread
from sessions_app.models.hosts import WEB_PORTS, Host, is_public
from sessions_app.sandbox.network import own_services
from sessions_app.tools.base import HostGate
from sessions_app.tools.web.web_card import Link

if TYPE_CHECKING:
    import httpx2

SECONDS = 30
CONNECT_SECONDS = 8
BODY_BYTES = 5_000_000
REDIRECTS = 10
GZIP_FORMAT = zlib.MAX_WBITS | 16
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Oda)", "Accept-Encoding": "gzip"}
TimeLimit = Callable[[float], AbstractAsyncContextManager[object]]


class OnLoopback(Refusal):
    """The address is this machine's own."""


@dataclass
class Page:
    requests: list[Link]
    """The url and status of each request that led here, its own last."""
    headers: "httpx2.Headers"
    encoding: str | None
    body: bytes
    cut: bool


async def fetch(address: str, gate: HostGate | None) -> Page:
    """Follows redirects. Each host on the way must pass the gate, if there is one."""
    requests: list[Link] = []
    async with explained(address, gate.time_limit if gate else asyncio.timeout):
        import httpx2

        url = httpx2.URL(address)
        for _ in range(REDIRECTS + 1):
            async with _get(url, gate) as response:
                requests.append(Link(str(url), status=response.status_code))
                if not response.has_redirect_location:
                    body, cut = await read_body(response)
                    return Page(requests, response.headers, response.charset_encoding, body, cut)
                url = url.join(response.headers["location"])
    raise Refusal(f"{address} redirected more than {REDIRECTS} times.")


@asynccontextmanager
async def explained(address: str, time_limit: TimeLimit = asyncio.timeout) -> AsyncIterator[None]:
    """Sets the deadline, and puts a failure of the network into words."""
    await in_thread(_load_client)
    import httpx2

    try:
        async with time_limit(SECONDS):
            yield
    except TimeoutError:
        raise Refusal(f"{address} did not answer within {SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError, zlib.error) as error:
        raise Refusal(f"cannot fetch {address}: {str(error) or type(error).__name__}") from error


def _load_client() -> None:
    from sessions_app import http_client

    http_client.certificates()


async def read_body(response: "httpx2.Response") -> tuple[bytes, bool]:
    """At most BODY_BYTES, and whether there was more. httpx2 would unpack a compressed body without a limit."""
    gzipped = response.headers.get("content-encoding", "").lower() == "gzip"
    unpacker = zlib.decompressobj(GZIP_FORMAT)
    body = bytearray()
    async for chunk in response.aiter_raw():
        if gzipped:
            chunk = unpacker.decompress(chunk, BODY_BYTES + 1 - len(body))
        body += chunk
        if len(body) > BODY_BYTES or unpacker.eof:
            break
    return bytes(body[:BODY_BYTES]), len(body) > BODY_BYTES


@asynccontextmanager
async def _get(url: "httpx2.URL", gate: HostGate | None) -> AsyncIterator["httpx2.Response"]:
    """Connects to the very address that was checked, so that a second look-up cannot give another."""
    import httpx2

    from sessions_app import http_client

    has_valid_port = url.port is None or 0 <= url.port < 2**16
    if url.scheme not in ("http", "https") or not url.host or not has_valid_port:
        raise Refusal(f"cannot fetch {url}: give a whole address that starts with http:// or https://")
    host = url.raw_host.decode()
    target = Host(Host.parse(str(url)).name, url.port or WEB_PORTS[url.scheme])
    # Asking comes before the look-up, which can itself carry data out. Nobody is asked about what is refused anyway.
    addresses = await _public_addresses(host) if target.is_local or target.address else []
    if gate and await gate.decide(target) is None:
        raise Refusal(f"cannot fetch {url}")
    addresses = addresses or await _public_addresses(host)
    headers = HEADERS | {"Host": url.netloc.decode()}
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    async with http_client.client_for(str(url), trust_env=False, timeout=timeout) as client:
        for address in addresses:
            request = client.build_request(
                "GET", url.copy_with(host=address), headers=headers, extensions={"sni_hostname": host}
            )
            try:
                response = await client.send(request, stream=True)
                break
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address == addresses[-1]:
                    raise
        try:
            if gate:
                await in_database(gate.note_reached, target)
            yield response
        finally:
            await response.aclose()


async def _public_addresses(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(is_public(ip_address(address)) for address in addresses):
        kind = OnLoopback if own_services.at_address(addresses[0], None).is_local else Refusal
        raise kind(f"cannot fetch from {host}: it is not a public address, and web_fetch reaches no others")
    return addresses
