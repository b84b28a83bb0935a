"""Speaks HTTP's proxy protocol to one client: a tunnel for CONNECT, or else one plain request."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from review_app.errors import Refusal
from sessions_app.models.hosts import WEB_PORTS, Host
from sessions_app.sandbox.network import sockets
from sessions_app.sandbox.network.outbound import NotAdmitted, Outbound

HEAD_SECONDS = 60
FOR_ONE_HOP = (b"connection", b"host", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"upgrade")
Connect = Callable[[Host, str], Outbound]
"""Takes the host, and the scheme by which the person's own proxy is chosen."""


def serve(client: socket.socket, connect: Connect) -> None:
    parser = h11.Connection(h11.SERVER)
    try:
        client.settimeout(HEAD_SECONDS)
        request = next_event(parser, client)
        if not isinstance(request, h11.Request):
            return
        client.settimeout(None)
        is_tunnel = request.method == b"CONNECT"
        host = _host_of(request.target.decode(), is_tunnel=is_tunnel)
        outbound = connect(host, "https" if is_tunnel else "http")
    except (h11.ProtocolError, Refusal):
        _refuse(client, HTTPStatus.BAD_REQUEST, "This is not a request for a proxy")
    except NotAdmitted as refusal:
        _refuse(client, HTTPStatus.FORBIDDEN, str(refusal))
    except OSError as error:
        _refuse(client, HTTPStatus.BAD_GATEWAY, f"The host could not be reached: {error.strerror or error}")
    else:
        with outbound.connection:
            if is_tunnel:
                _tunnel(client, parser.trailing_data[0], host, outbound)
            else:
                _forward(client, parser, _passed_on(request, outbound), outbound.connection)


def next_event(parser: h11.Connection, source: socket.socket) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(source.recv(sockets.CHUNK_BYTES))
    return event


def _host_of(target: str, *, is_tunnel: bool) -> Host:
    host = Host.parse(target)
    if host.is_pattern or not (is_tunnel or target.startswith("http://")):
        raise Refusal
    return Host(host.name, host.port or WEB_PORTS["https" if is_tunnel else "http"])


def _refuse(client: socket.socket, status: HTTPStatus, reason: str) -> None:
    """Puts the reason in the status line too, since no program shows the body of a refused tunnel."""
    words = reason.encode("ascii", "replace")
    head = b"HTTP/1.1 %d %s\r\nContent-Length: %d\r\nConnection: close\r\n\r\n" % (status, words, len(words) + 1)
    client.sendall(head + words + b"\n")


def _tunnel(client: socket.socket, already_sent: bytes, host: Host, outbound: Outbound) -> None:
    server = outbound.connection
    if outbound.proxy_headers is None:
        client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
    else:
        upstream = h11.Connection(h11.CLIENT)
        request = h11.Request(
            method="CONNECT", target=str(host), headers=[("Host", str(host)), *outbound.proxy_headers]
        )
        server.sendall(upstream.send(request) or b"")
        answer = None
        with suppress(h11.ProtocolError):
            answer = next_event(upstream, server)
        status = getattr(answer, "status_code", "nothing")
        # After a refusal, that proxy would take what the client sends next for a request of Oda's.
        if status != HTTPStatus.OK:
            _refuse(client, HTTPStatus.BAD_GATEWAY, f"Your own proxy answered {status} for {host}")
            return
        client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n" + upstream.trailing_data[0])
    server.sendall(already_sent)
    sockets.relay(client, server)


def _passed_on(request: h11.Request, outbound: Outbound) -> h11.Request:
    """Returns the request for the next hop. It names the host that was checked, and asks to close afterwards."""
    written = request.target.decode()
    authority = str(Host.parse(written))
    if Host.parse(written).is_local:
        authority = urlsplit(written).netloc.rpartition("@")[2]
    path = "/" + written.removeprefix(f"http://{urlsplit(written).netloc}").removeprefix("/")
    kept = [(name, value) for name, value in request.headers.raw_items() if name.lower() not in FOR_ONE_HOP]
    added = [("Host", authority), ("Connection", "close"), *(outbound.proxy_headers or ())]
    target = path if outbound.proxy_headers is None else f"http://{authority}{path}"
    return h11.Request(method=request.method, target=target, headers=[*added, *kept])  # type: ignore[arg-type]


def _forward(client: socket.socket, parser: h11.Connection, request: h11.Request, server: socket.socket) -> None:
    """Sends this one request and its body. A second one on the connection could name a host that nobody checked."""

    def upload() -> None:
        writer = h11.Connection(h11.CLIENT)
        event: object = request
        with suppress(OSError, h11.ProtocolError):
            while isinstance(event, h11.Request | h11.Data | h11.EndOfMessage):
                server.sendall(writer.send(event) or b"")
                event = None if isinstance(event, h11.EndOfMessage) else next_event(parser, client)
            client.recv(1)
        # The client has left, or begun another request, which it will then repeat on a new connection.
        with suppress(OSError):
            server.shutdown(socket.SHUT_WR)

    server.settimeout(None)
    uploading = threading.Thread(target=upload, name="oda-proxy", daemon=True)
    uploading.start()
    sockets.copy(server, client)
    uploading.join()
