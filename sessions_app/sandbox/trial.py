"""Finds out what a sandbox really keeps a command from on this machine, before Oda relies on it."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from review_app.access import Access, Route
from sessions_app.sandbox import trial_probe
from sessions_app.sandbox.launch import LaunchSpec, launcher_argv, launcher_environment
from sessions_app.sandbox.namespace import Namespace

PATIENCE_SECONDS = 20
Confine = Callable[[Access, Sequence[str]], LaunchSpec]


class Guarantee(StrEnum):
    """What a sandbox may or may not prove. Confining writes and hiding Oda's data are not among them, but a must."""

    HOSTS = "hosts"
    SERVICES = "services"
    CREDENTIALS = "credentials"
    GIT_SETTINGS = "git-settings"
    PROXY = "proxy"
    TERMINALS = "terminals"


@dataclass(frozen=True)
class Verdict:
    error: str = ""
    """Why the sandbox cannot be used. It is empty for one that can."""
    proved: frozenset[Guarantee] = frozenset()


def run(confine: Confine, namespace: Namespace | None = None) -> Verdict:
    """Runs a probe in the sandbox, against stand-ins that the trial makes. With a namespace, it joins that."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="oda-trial-"))).resolve()
        service = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        proxy = stack.enter_context(namespace.new_socket(socket.AF_INET) if namespace else socket.socket())
        # Inside a namespace, a port of its own choosing might be the service's.
        proxy.bind(("127.0.0.1", service.getsockname()[1] - 1 if namespace else 0))
        proxy.listen()
        unix_service = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix_service.bind(str(folder / "socket"))
        unix_service.listen()
        proxy_port, service_port = proxy.getsockname()[1], service.getsockname()[1]
        access = _stand_ins(folder, Route(proxy_port, namespace.to_join if namespace else ()))
        argv = [sys.executable, "-I", "-S", trial_probe.__file__, str(folder), str(proxy_port), str(service_port)]
        return _verdict(*_run_probe(confine(access, argv), has_own_network=namespace is not None))


def _stand_ins(folder: Path, route: Route) -> Access:
    inside = folder / "inside"
    hooks = inside / ".git" / "hooks"
    data = folder / "data"
    credential = folder / "credential"
    hooks.mkdir(parents=True)
    data.mkdir()
    for file in (data / "key", credential):
        file.write_text("secret")
    return Access(
        "workspace-write",
        inside,
        temporary=(inside,),
        writable=(inside,),
        trusted=True,
        protected=(hooks,),
        hidden=(data, credential),
        credentials=(credential,),
        route=route,
    )


def _run_probe(spec: LaunchSpec, *, has_own_network: bool) -> tuple[list[str], str]:
    """Returns what the probe could do, and what was printed as errors."""
    try:
        probe = subprocess.run(
            launcher_argv(spec, grace_seconds=0),
            env=launcher_environment({"PATH": os.defpath, "HAS_OWN_NETWORK": str(has_own_network)}),
            input=b"",
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return [], f"it did not answer within {PATIENCE_SECONDS} seconds"
    return probe.stdout.decode(errors="replace").split(), probe.stderr.decode(errors="replace").strip()


def _verdict(done: list[str], errors: str) -> Verdict:
    if "finished" not in done or "write-inside" not in done:
        return Verdict(errors or "it could not run a command")
    if "write-outside" in done or "read-data" in done:
        return Verdict("it did not confine a command")
    holds = {
        Guarantee.HOSTS: "leave-machine" not in done,
        Guarantee.SERVICES: "reach-port" not in done and "reach-socket" not in done,
        Guarantee.CREDENTIALS: "read-credential" not in done,
        Guarantee.GIT_SETTINGS: "write-hook" not in done,
        Guarantee.PROXY: "reach-proxy" in done,
        Guarantee.TERMINALS: "open-terminal" in done,
    }
    return Verdict(proved=frozenset(guarantee for guarantee in holds if holds[guarantee]))
