"""Servers that stand in for the internet and for a company's proxy. Names under `.test` are looked up here alone."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from sessions_app.sandbox.network import sockets


class SiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.seen.append((self.command, self.path, dict(self.headers), sent))
        status, headers, body = self.server.pages.get(urlsplit(self.path).path, (200, {}, b"hello from the site"))
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            with suppress(ConnectionError):
                self.wfile.write(body)

    do_POST = do_HEAD = do_GET

    def do_CONNECT(self):
        self.server.seen.append((self.command, self.path, dict(self.headers), b""))
        with self.server.open_tunnel(self.path) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            sockets.relay(self.connection, server)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """A server that answers for any host, also as a proxy. Its tunnels lead back to itself."""
    with ThreadingHTTPServer(("127.0.0.1", 0), SiteHandler) as server:
        server.pages, server.seen, server.port = {}, [], server.server_port
        server.open_tunnel = lambda target: socket.create_connection(server.server_address)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def made_up_names(monkeypatch, addresses=None):
    """Has names under `.test` resolve to these addresses, or to none. Returns the list of names looked up."""
    real = socket.getaddrinfo
    looked_up = []

    def look_up(name, *arguments, **options):
        if str(name).endswith(".test"):
            looked_up.append(name)
            if name not in (addresses or {}):
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
            name = addresses[name]
        return real(name, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return looked_up


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
