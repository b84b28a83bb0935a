"""Serves one request to a preview's origin, on a thread. Bodies and WebSockets pass through at the reader's pace."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11
from django.conf import settings
from django.db import connection as database
from django.http import QueryDict, parse_cookie
from django.template.loader import render_to_string
from django.utils.encoding import iri_to_uri

from sessions_app.live.preview import origins, rewriting
from sessions_app.live.preview.origins import Pass
from sessions_app.live.preview.rewriting import Headers, value_of
from sessions_app.models import OpenPort
from sessions_app.models.hosts import Host
from sessions_app.sandbox.network import relay, sockets
from sessions_app.sandbox.network.proxy import HEAD_SECONDS, next_event

MOST_CONNECTIONS = 1024
NOT_ADMITTED = "This preview is private. Open it from its chat in Oda."
FRAMING = ("content-length", "transfer-encoding")
_room = threading.Semaphore(MOST_CONNECTIONS)


def take(client: socket.socket) -> None:
    sockets.serve_on_thread(client, _serve, _room)


def _serve(client: socket.socket) -> None:
    parser = h11.Connection(h11.SERVER)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.settimeout(HEAD_SECONDS)
    with suppress(h11.ProtocolError):
        request = next_event(parser, client)
        client.settimeout(None)
        if isinstance(request, h11.Request):
            _answer(client, request, parser.trailing_data[0])


def _answer(client: socket.socket, request: h11.Request, start_of_body: bytes) -> None:
    headers = _headers_of(request)
    target = urlsplit(request.target.decode("latin-1"))
    if target.path == origins.ENTRANCE:
        return _let_in(client, QueryDict(target.query), value_of(headers, "host"))
    cookie = parse_cookie(value_of(headers, "cookie")).get(rewriting.COOKIE, "")
    admitted = Pass.opened(cookie, value_of(headers, "host"))
    is_signed_in, open_port = origins.destination(admitted) if admitted else (False, None)
    # A page that is reloaded gets the host that was allowed a moment ago.
    wants_page = rewriting.asks_for_page(headers)
    hosts = origins.hosts_for(admitted, afresh=wants_page) if admitted and open_port else []
    # A WebSocket may stay open for hours, and must not hold one of the pool's connections.
    database.close()
    if not (admitted and is_signed_in):
        return _explain(client, HTTPStatus.FORBIDDEN, NOT_ADMITTED)
    if target.path == rewriting.SCRIPT:
        script = (settings.ASSETS / "static/js/running/in_page.js").read_bytes()
        return _respond(client, HTTPStatus.OK, [("Content-Type", "text/javascript; charset=utf-8")], script)
    if open_port is None:
        return _explain(client, HTTPStatus.BAD_GATEWAY, f"Nothing in this chat listens on port {admitted.port} now.")
    forwarded = h11.Request(method=request.method, target=request.target, headers=_encoded(headers, admitted))
    reader = h11.Connection(h11.CLIENT)
    try:
        server = relay.connect(open_port)
    except OSError:
        return _explain(client, HTTPStatus.BAD_GATEWAY, _why_unreachable(open_port))
    with server:
        server.sendall((reader.send(forwarded) or b"") + start_of_body)
        uploading = threading.Thread(target=sockets.copy, args=[client, server], name="oda-proxy", daemon=True)
        uploading.start()
        try:
            _pass_on_response(reader, server, client, admitted, hosts, wants_page=wants_page)
        finally:
            with suppress(OSError):
                client.shutdown(socket.SHUT_WR)
            uploading.join()


def _why_unreachable(open_port: OpenPort) -> str:
    if open_port.relay_address == settings.ODA_MACHINE_ADDRESS:
        return f"The server on port {open_port.port} has stopped."
    return f"The server on port {open_port.port} has stopped, or its machine cannot be reached."


def _let_in(client: socket.socket, query: QueryDict, host: str) -> None:
    ticket = Pass.opened(query.get("ticket") or "", host)
    if ticket is None:
        return _explain(client, HTTPStatus.FORBIDDEN, NOT_ADMITTED)
    path = iri_to_uri(query.get("path") or "").removeprefix("/")
    cookie = f"{rewriting.COOKIE}={ticket.as_cookie()}; Path=/; HttpOnly; {rewriting.IN_A_FRAME}"
    return _respond(client, HTTPStatus.FOUND, [("Location", f"{ticket.origin}/{path}"), ("Set-Cookie", cookie)])


def _pass_on_response(
    reader: h11.Connection,
    server: socket.socket,
    client: socket.socket,
    admitted: Pass,
    hosts: list[Host] | None,
    *,
    wants_page: bool,
) -> None:
    response = _final_response(reader, server)
    if response is None:
        return _explain(client, HTTPStatus.BAD_GATEWAY, f"The server on port {admitted.port} gave no answer in HTTP.")
    headers = list(rewriting.for_browser(_headers_of(response), admitted, hosts))
    if wants_page:
        # A stored page would keep the list of hosts that it came with.
        headers.append(("Cache-Control", "no-cache"))
    is_html = value_of(headers, "content-type").lower().startswith("text/html")
    if wants_page and is_html and not value_of(headers, "content-encoding") and response.status_code != 304:
        client.sendall(_head(response.status_code, [header for header in headers if header[0].lower() not in FRAMING]))
        for piece in rewriting.with_script(_body(reader, server), headers, admitted):
            client.sendall(piece)
        return None
    client.sendall(_head(response.status_code, headers) + reader.trailing_data[0])
    return sockets.copy(server, client)


def _final_response(reader: h11.Connection, server: socket.socket) -> h11.Response | h11.InformationalResponse | None:
    with suppress(OSError, h11.ProtocolError):
        while isinstance(event := next_event(reader, server), h11.Response | h11.InformationalResponse):
            if isinstance(event, h11.Response) or event.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
                return event
    return None


def _body(reader: h11.Connection, server: socket.socket) -> Iterator[bytes]:
    while isinstance(event := next_event(reader, server), h11.Data):
        yield bytes(event.data)


def _explain(client: socket.socket, status: HTTPStatus, reason: str) -> None:
    tries_again = status == HTTPStatus.BAD_GATEWAY
    page = render_to_string("running/no_app.html", {"reason": reason, "tries_again": tries_again})
    headers = [("Content-Type", "text/html; charset=utf-8")]
    if tries_again:
        headers.append(("Refresh", "2"))
    _respond(client, status, headers, page.encode())


def _respond(client: socket.socket, status: HTTPStatus, headers: Headers, body: bytes = b"") -> None:
    client.sendall(_head(status, [*headers, ("Content-Length", str(len(body))), ("Cache-Control", "no-store")]) + body)


def _head(status: int, headers: Iterable[tuple[str, str]]) -> bytes:
    # One request for each connection, so that none reaches the app without being checked.
    connection = "Upgrade" if status == HTTPStatus.SWITCHING_PROTOCOLS else "close"
    lines = [f"HTTP/1.1 {status:d} ", f"Connection: {connection}", *(f"{name}: {value}" for name, value in headers)]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _headers_of(message: h11.Request | h11.Response | h11.InformationalResponse) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in message.headers.raw_items()]


def _encoded(headers: Headers, admitted: Pass) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in rewriting.for_app(headers, admitted)]
