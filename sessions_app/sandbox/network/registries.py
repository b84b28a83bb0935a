"""Learns the hosts of the person's package registries: from each package manager, and then from the registries."""

import logging
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app import start_environment
from sessions_app.models import Mode, Workspace
from sessions_app.models.hosts import Host, hosts_in
from sessions_app.sandbox import backends, credentials, package_managers, policy
from sessions_app.sandbox.environment import environment_for
from sessions_app.sandbox.package_managers import URL, Manager

logger = logging.getLogger(__name__)
ASKING_SECONDS = 15
SAMPLE_SECONDS = 4
FRESH_SECONDS = 600

_learned: dict[object, "Registries"] = {}
_learning = threading.Lock()


def entry_for(host: Host, workspace: Workspace | None) -> Host | None:
    """Returns the registry or download host that covers this one. The first call takes some seconds."""
    variables = workspace.variables if workspace else {}
    key = (repr(variables), repr(start_environment.variables()), package_managers.all_settings())
    with _learning:
        for stale in [old for old, learned in _learned.items() if time.monotonic() - learned.since > FRESH_SECONDS]:
            del _learned[stale]
        registries = _learned.setdefault(key, Registries(variables))
        entry = host.first_cover(registries.hosts)
        if entry is None and not host.is_local:
            entry = host.first_cover(registries.download_hosts)
    return entry


class Registries:
    def __init__(self, variables: dict[str, str | None]) -> None:
        self.since = time.monotonic()
        self._variables = variables

    @cached_property
    def hosts(self) -> list[Host]:
        return hosts_in(url for _, url in self._urls)

    @cached_property
    def download_hosts(self) -> list[Host]:
        with ThreadPoolExecutor() as pool:
            found = pool.map(lambda registry: _download_urls(*registry), self._urls)
        return hosts_in(url for urls in found for url in urls)

    @cached_property
    def _urls(self) -> list[tuple[Manager, str]]:
        keys = tuple(credentials.find())
        # A workspace's own settings files are the agent's to write, so this starts in none.
        access = Access(
            Mode.READ_ONLY,
            Path("/"),
            temporary=policy.system_temporary(),
            writable=(),
            trusted=True,
            hidden=(settings.ODA_DATA_DIR, *keys),
            credentials=keys,
            variables=self._variables,
        )
        environment = environment_for(access)
        search_path = policy.trustworthy_path(environment["PATH"])
        managers = package_managers.MANAGERS
        with ThreadPoolExecutor() as pool:
            answers = [[pool.submit(_ask, access, search_path, line) for line in each.questions] for each in managers]
        urls = []
        for manager, answered in zip(managers, answers, strict=True):
            texts = [package_managers.settings_in(manager.files), *(answer.result() for answer in answered)]
            if manager.variables:
                texts += [
                    f"{name}={environment[name]}" for name in environment if re.match(manager.variables, name.upper())
                ]
            stretches = re.findall(manager.registries, "\n".join(texts), re.IGNORECASE | re.MULTILINE)
            urls += [(manager, url.rstrip(").")) for url in re.findall(URL, "\n".join(stretches))]
        return list(dict.fromkeys(urls))


def _ask(access: Access, search_path: str, question: str) -> str:
    command = ["/usr/bin/env", f"PATH={search_path}", f"ODAS_PYTHON={sys.executable}", "/bin/sh", "-c", question]
    with suppress(Refusal, subprocess.TimeoutExpired):
        backend = backends.backend_for(access, or_unconfined=True)
        argv, environment = backends.wrap(backend, access, command, access.workspace, grace_seconds=0)
        done = subprocess.run(argv, cwd="/", env=environment, input=b"", capture_output=True, timeout=ASKING_SECONDS)
        return (done.stdout + done.stderr).decode(errors="replace")
    return ""


def _download_urls(manager: Manager, registry: str) -> list[str]:
    """Returns the addresses that a registry leads to on the way to one download."""
    if not manager.sample:
        return []
    import httpx2

    from sessions_app import http_client

    urls = []
    is_local = http_client.is_on_this_machine(registry)
    proxy = None if is_local else package_managers.proxy_in_settings() or None
    options = {"follow_redirects": True, "timeout": SAMPLE_SECONDS, "verify": http_client.certificates()}
    try:
        with httpx2.Client(trust_env=not is_local, proxy=proxy, **options) as client:  # type: ignore[arg-type]
            page = client.get(f"{registry.rstrip('/')}/{manager.sample}").raise_for_status()
            urls.append(str(page.url))
            if download := re.search(manager.download, page.text):
                urls.append(download[1])
                urls.append(str(client.head(download[1]).url))
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        logger.info("could not learn where %s keeps its downloads: %s", hosts_in([registry]), type(error).__name__)
    return urls
