"""The server that shows this data folder's chats: finding it, starting one, and linking to a chat."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from sessions_app import start_environment
from sessions_app.actions.setup.sign_ins import LinkTokens
from sessions_app.management.arguments import DEFAULT_PORT
from sessions_app.models import Session
from sessions_app.sandbox.network import own_services

HOST = "127.0.0.1"
RUN_ODA = "from oda_site.cli import main; main()"


@dataclass(frozen=True)
class Server:
    address: str
    process: int = 0
    is_in_background: bool = False
    """Whether `start` started it."""

    @property
    def port(self) -> int | None:
        return urlsplit(self.address).port

    @property
    def how_to_end(self) -> str:
        return f"Oda now serves its pages in the background. To end that: kill {self.process}"

    def link_to(self, chat: Session, *, signs_in: bool) -> str:
        """The paths are written out, since loading all of Oda's views would take a tenth of a second."""
        if signs_in and not settings.ODA_PUBLIC_URL:
            return f"{self.address}/sign-in/{chat.owner_id}/{LinkTokens().make_token(chat.owner)}/?chat={chat.pk}"
        return f"{self.address}/chats/{chat.pk}/"


def note(address: str, *, is_in_background: bool = False) -> None:
    """Tells other processes that this one serves there."""
    _note_file().write_text(json.dumps(asdict(Server(address, os.getpid(), is_in_background))))


def running() -> Server | None:
    if settings.ODA_PUBLIC_URL:
        return Server(settings.ODA_PUBLIC_URL)
    with suppress(OSError, ValueError):
        server = Server(**json.loads(_note_file().read_text()))
        if own_services.is_claimed(server.port):
            return server
    return None


def start() -> Server:
    """Starts one that outlives this process, and does not wait for it."""
    port = _free_port()
    with log_file().open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-c", RUN_ODA, "serve", "--no-browser", "--background", f"--port={port}"],
            # Python imports from its current folder, which must not be the project's.
            cwd=Path(__file__).parents[2],
            env=start_environment.variables() | {"ODA_DATA_DIR": str(settings.ODA_DATA_DIR)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
    return Server(f"http://{HOST}:{port}", process.pid)


def log_file() -> Path:
    """For the processes that have no terminal to write to."""
    return Path(settings.ODA_DATA_DIR, "background.log")


def _free_port() -> int:
    with suppress(OSError), socket.create_server((HOST, DEFAULT_PORT)):
        return DEFAULT_PORT
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _note_file() -> Path:
    return Path(settings.ODA_DATA_DIR, "server.json")
