"""What the chat's network, hidden keys and masking cost: `python -m tests.benchmarks.sandbox`."""

import json
import os
import random
import socket
import statistics
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

from tests.benchmarks import progress
from tests.benchmarks.harness import milliseconds, new_chat, set_up_django

STARTS, DOWNLOADS = 100, 5
GIGABIT_BYTES = 250_000_000
"""What a link of 1 Gbit/s carries in two seconds."""
PIECES = 500
KEYS = (".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".docker/config.json", ".mozilla/firefox/logins")


def on_the_machines_network(access):
    """The same sandbox with no network of its own, no proxy and no hidden keys."""
    from review_app.access import Route

    return replace(access.revealing(access.credentials), route=Route(0))


def plainly(access, argv):
    """Returns the milliseconds of a command that is started as 0.2.0 did: also with its launcher as a script."""
    from sessions_app.sandbox import bubblewrap, launch, launcher, proxy_settings
    from tests.support.commands import run_in_sandbox

    with (
        mock.patch.object(launch, "START_LAUNCHER", [launcher.__file__]),
        mock.patch.object(proxy_settings, "variables_for", return_value={}),
        mock.patch.object(bubblewrap, "SSH_SETTINGS", Path("/nowhere")),
        mock.patch.object(bubblewrap, "_service_sockets", return_value=[]),
    ):
        started = time.perf_counter()
        run_in_sandbox(on_the_machines_network(access), argv)
        return (time.perf_counter() - started) * 1000


def in_the_chats_network(chat, access, argv):
    from sessions_app.sandbox.network.chat_network import Link
    from sessions_app.sandbox.network.listed import HostList
    from tests.support.commands import run_in_sandbox

    started = time.perf_counter()
    with closing(Link(chat, access, HostList.of(chat))) as link:
        assert run_in_sandbox(link.access, argv)[0] == 0
    return (time.perf_counter() - started) * 1000


def compare(label, times, chat, argv):
    """Returns the median milliseconds of each way, and those of the chat's first command."""
    from sessions_app.sandbox.policy import chat_access

    access = chat_access(chat)
    plainly(access, ["true"])
    pairs = [
        (in_the_chats_network(chat, access, argv), plainly(access, argv)) for _ in progress.counted(label, range(times))
    ]
    own, plain = zip(*pairs, strict=True)
    return round(statistics.median(own), 1), round(statistics.median(plain), 1), round(own[0], 1)


def send_paced(listener, size, seconds):
    piece = bytes(size // PIECES)
    while True:
        with listener.accept()[0] as client:
            client.recv(10_000)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (len(piece) * PIECES))
            started = time.monotonic()
            for number in range(PIECES):
                time.sleep(max(0, started + seconds * number / PIECES - time.monotonic()))
                client.sendall(piece)


def compare_downloads(chat, size, seconds):
    """Returns the median milliseconds through the proxy and directly, from a server that takes so long to send."""
    from sessions_app.actions.setup import workspace_settings

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=send_paced, args=[listener, size, seconds], daemon=True).start()
    host = f"127.0.0.1:{listener.getsockname()[1]}"
    workspace_settings.allow_host(chat.workspace, host)
    return compare("Downloads", DOWNLOADS, chat, ["curl", "-sfp", "--noproxy", "", "-o", "/dev/null", host])[:2]


def masking_ms(megabytes):
    from review_app.masking import MaskedStream, Masks, Secret

    secrets = [Secret(f"KEY_{number}", random.Random(number).randbytes(20).hex()) for number in range(30)]
    piece = "".join(f"line {number} of the output\n" for number in range(2600))[:65_000] + secrets[0].value
    stream = MaskedStream(Masks(secrets))
    pieces = range(megabytes * 1_000_000 // len(piece))
    return min(milliseconds(lambda: [len(stream.feed(piece)) for _ in pieces]) for _ in range(5))


def measure():
    from django.conf import settings

    home = Path(settings.SCRATCH, "home")
    for name in KEYS:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    os.environ["HOME"] = str(home)
    chat = new_chat(None).session
    command, plain_command, first = compare("Commands", STARTS, chat, ["bash", "-c", "true"])
    download, direct_download = compare_downloads(chat, GIGABIT_BYTES, seconds=2)
    flood, direct_flood = compare_downloads(chat, 1024**3, seconds=0)
    return {
        "command_ms": command,
        "plain_command_ms": plain_command,
        "first_command_ms": first,
        "download_ms": download,
        "direct_download_ms": direct_download,
        "flood_ms": flood,
        "direct_flood_ms": direct_flood,
        "masking_5_mb_ms": masking_ms(5),
        "masking_50_mb_ms": masking_ms(50),
    }


if __name__ == "__main__":
    set_up_django()
    print(json.dumps(measure()))
