"""The settings that lead a command's programs to Oda's proxy, also past a proxy in the person's own config."""

import hashlib
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from django.conf import settings

from review_app.access import Route
from sessions_app.sandbox import tunnel

# In both cases, since programs differ in which they read.
USUAL = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NPM_CONFIG_PROXY", "NPM_CONFIG_HTTPS_PROXY")
OF_ONE_PROGRAM = ("PIP_PROXY", "CARGO_HTTP_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
EXEMPTIONS = ("NO_PROXY", "no_proxy", "npm_config_noproxy")
LOOPBACK = "localhost,127.0.0.1,::1"
JAVA_OPTIONS = ("MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS")


def variables_for(route: Route, environment: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables to add to a command's environment."""
    address = f"http://127.0.0.1:{route.proxy_port}"
    variables = dict.fromkeys([*USUAL, *map(str.lower, USUAL), *OF_ONE_PROGRAM], address)
    variables |= dict.fromkeys(EXEMPTIONS, LOOPBACK)
    variables["NODE_USE_ENV_PROXY"] = "1"
    for name in JAVA_OPTIONS:
        variables[name] = f"{environment.get(name, '')} {_java_properties(route)}".lstrip()
    return variables | _for_git(address, environment)


def _java_properties(route: Route) -> str:
    properties = [f"-D{kind}.proxyHost=127.0.0.1 -D{kind}.proxyPort={route.proxy_port}" for kind in ("http", "https")]
    return " ".join([*properties, "-Daether.connector.http.useSystemProperties=true"])


def _for_git(address: str, environment: Mapping[str, str]) -> dict[str, str]:
    count = environment.get("GIT_CONFIG_COUNT", "")
    number = int(count) if count.isdecimal() else 0
    return {
        "GIT_CONFIG_COUNT": str(number + 1),
        f"GIT_CONFIG_KEY_{number}": "http.proxy",
        f"GIT_CONFIG_VALUE_{number}": address,
    }


def for_ssh(systems_settings: bytes) -> Path:
    """Returns a file with the system's ssh settings and a ProxyCommand. ssh reads no variable for that."""
    command = shlex.join([sys.executable, "-I", "-S", tunnel.__file__]).replace("%", "%%")
    content = systems_settings + os.fsencode(f"\nHost * !localhost !127.0.0.1\n  ProxyCommand {command} %h %p\n")
    file = Path(settings.ODA_DATA_DIR, "ssh", hashlib.sha256(content).hexdigest()[:16]).resolve()
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        staged = file.with_suffix(f".{os.urandom(4).hex()}")
        staged.write_bytes(content)
        staged.rename(file)
    return file
