"""Leads ssh through Oda's proxy: `python tunnel.py HOST PORT`, as its ProxyCommand in the sandbox."""

import os
import socket
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit

CHUNK_BYTES = 65536


def main(host: str, port: str) -> None:
    proxy = urlsplit(os.environ["https_proxy"])
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    connection = socket.create_connection((proxy.hostname, proxy.port or 80))
    connection.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode())
    answer = connection.makefile("rb")
    status = answer.readline().decode().strip()
    if status.split()[1:2] != ["200"]:
        sys.exit(status)
    while answer.readline().strip():
        continue
    threading.Thread(target=_send_input, args=[connection], daemon=True).start()
    while received := answer.read1(CHUNK_BYTES):
        sys.stdout.buffer.write(received)
        sys.stdout.buffer.flush()


def _send_input(connection: socket.socket) -> None:
    with suppress(OSError):
        while typed := os.read(sys.stdin.fileno(), CHUNK_BYTES):
            connection.sendall(typed)
        connection.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    main(*sys.argv[1:])
