"""The small process that holds a chat's network: `python holder.py DESCRIPTOR`, in a new network namespace.

It sends Oda its namespaces, and then makes sockets and lists ports on request, until Oda closes the connection. It runs
outside Django, and imports little, since each active chat has one.
"""

import _socket as socket  # `socket` imports `enum`, which doubles the start-up time.
import fcntl
import marshal
import os
import sys
from _struct import pack, unpack_from

LIST_PORTS = 0
"""A request is one byte: this, or the family of the socket to make."""
MESSAGE_BYTES = 200_000

# From the kernel's nsfs.h, netlink.h, sock_diag.h and tcp_states.h.
NS_GET_USERNS = 0xB701
NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
DUMP_REQUEST = 0x301
TCP_LISTEN = 10
ADDRESS_BYTES = {socket.AF_INET: 4, socket.AF_INET6: 16}

Listening = list[tuple[str, int, int]]


def listening() -> Listening:
    """Returns the address, port and inode of each listening TCP socket in this process's network."""
    try:
        return [found for family in ADDRESS_BYTES for found in _from_netlink(family)]
    except OSError:
        return [*_from_proc(socket.AF_INET, "/proc/net/tcp"), *_from_proc(socket.AF_INET6, "/proc/net/tcp6")]


def _from_netlink(family: int) -> Listening:
    """Asks the kernel for listeners alone. /proc walks its whole table of connections, which takes milliseconds."""
    kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG)
    query = pack("=BBxxI48x", family, socket.IPPROTO_TCP, 1 << TCP_LISTEN)
    found: Listening = []
    try:
        kernel.send(pack("=IHH8x", 16 + len(query), SOCK_DIAG_BY_FAMILY, DUMP_REQUEST) + query)
        messages = b""
        while True:
            messages = messages or kernel.recv(MESSAGE_BYTES)
            length, kind, error = unpack_from("=IH10xi", messages)
            if kind != SOCK_DIAG_BY_FAMILY and error:
                raise OSError(-error, os.strerror(-error))
            if kind != SOCK_DIAG_BY_FAMILY:
                return found
            port, address = unpack_from("!20xH2x16s", messages)
            (inode,) = unpack_from("=84xI", messages)
            found.append((socket.inet_ntop(family, address[: ADDRESS_BYTES[family]]), port, inode))
            messages = messages[length:]
    finally:
        kernel.close()


def _from_proc(family: int, table: str) -> Listening:
    if not os.path.exists(table):
        return []
    with open(table) as file:
        rows = [line.split() for line in file.readlines()[1:]]
    found = []
    for row in (row for row in rows if int(row[3], 16) == TCP_LISTEN):
        address, port = row[1].split(":")
        words = [pack("=I", int(address[start : start + 8], 16)) for start in range(0, len(address), 8)]
        found.append((socket.inet_ntop(family, b"".join(words)), int(port, 16), int(row[9])))
    return found


def main() -> None:
    oda = socket.socket(fileno=int(sys.argv[1]))
    _allow_low_ports()
    network = os.open("/proc/self/ns/net", os.O_RDONLY)
    # Root has no user namespace to join first. In one, bubblewrap could not mount below another user's closed folder.
    _send(oda, [network] if os.geteuid() == 0 else [fcntl.ioctl(network, NS_GET_USERNS), network])
    while request := oda.recv(1):
        if request[0] == LIST_PORTS:
            oda.send(marshal.dumps(listening()))
        else:
            _send_new_socket(oda, request[0])


def _allow_low_ports() -> None:
    """Lets Oda mirror the machine's port 80 inside."""
    try:
        with open("/proc/sys/net/ipv4/ip_unprivileged_port_start", "wb", buffering=0) as setting:
            setting.write(b"0")
    except OSError:
        # AppArmor and some containers forbid it, and all other ports work without.
        return


def _send_new_socket(oda: socket.socket, family: int) -> None:
    try:
        made = socket.socket(family, socket.SOCK_STREAM)
    except OSError:  # This kernel has no IPv6.
        oda.send(b"-")
    else:
        _send(oda, [made.fileno()])
        made.close()


def _send(oda: socket.socket, descriptors: list[int]) -> None:
    oda.sendmsg([b"+"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, pack(f"{len(descriptors)}i", *descriptors))])


if __name__ == "__main__":
    main()
