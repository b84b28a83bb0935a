"""What Oda knows of package managers: where the person's settings lie, and how to ask each for its registries.

No registry's host stands here. The managers name their own.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from review_app.repository.layout import read_small
from sessions_app import start_environment

URL = r"""https?://[^\s"'`<>,|\\]+"""
COMMENT = re.compile(r"^\s*[#;].*", re.MULTILINE)
PROXY_SETTING = re.compile(r"""^\s*(?:https?-?)?proxy\s*[=:]\s*["']?([^\s"']+)""", re.MULTILINE | re.IGNORECASE)
GIT_SETTINGS = ("~/.gitconfig", "$XDG_CONFIG_HOME/git/config")
USUAL_FOLDERS = {"XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share", "CARGO_HOME": "~/.cargo"}
FETCHING_COMMAND = re.compile(
    r"(?:^|[;&|(/]|-m)[ \t]*(pip3?|pipx|uvx?|poetry|pdm|conda|mamba|npm|npx|pnpm|yarn|bunx?|deno|cargo|go|mvnw?"
    r"|gradlew?|sbt|gem|bundle|composer|dotnet|nuget|mix|dart|flutter|pod|swift|cabal|stack)(?!\S)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Manager:
    questions: tuple[str, ...] = ()
    """Shell commands that print its registries. They run with no network, and can write nothing."""
    files: tuple[str, ...] = ()
    variables: str = ""
    """How the names of its variables begin."""
    registries: str = ""
    """Finds the stretches of all that text whose URLs are registries."""
    sample: str = ""
    """A small page that each of its registries has."""
    download: str = ""
    """Finds the address of a download on that page."""


MANAGERS: tuple[Manager, ...] = (
    Manager(
        questions=(
            '{ python3 -Em pip download --help || "$ODAS_PYTHON" -Em pip download --help; } | grep -A1 "Base URL"',
            "python3 -Em pip config list",
            "uv help pip install | grep 'default package index'",
        ),
        files=(
            *("$XDG_CONFIG_HOME/pip/pip.conf", "~/.pip/pip.conf", "~/Library/Application Support/pip/pip.conf"),
            *("$XDG_CONFIG_HOME/uv/uv.toml", "/etc/uv/uv.toml", "$XDG_CONFIG_HOME/pypoetry/auth.toml", "~/.pypirc"),
        ),
        variables="PIP_|UV_",
        registries=r"(?:Base URL.*\n|index|find.links|^url\b).*(?:\n[ \t]+[\"']?http.*)*",
        sample="pip/",
        download=rf'href="({URL}\.(?:whl|tar\.gz))',
    ),
    Manager(
        questions=("npm config list --json", "echo registry $(yarn config get registry)"),
        files=("~/.npmrc", "~/.yarnrc.yml", "~/.yarnrc", "~/.bunfig.toml"),
        variables="NPM_CONFIG_|YARN_|COREPACK_",
        registries=r"registry.*",
        sample="semver/latest",
        download=rf'"tarball":\s*"({URL})',
    ),
    Manager(
        # Cargo names its default registry only when it fails to reach it.
        questions=("CARGO_NET_RETRY=0 CARGO_HTTP_PROXY=none://none cargo info x --registry crates-io",),
        files=("$CARGO_HOME/config.toml", "$CARGO_HOME/config", "$CARGO_HOME/credentials.toml"),
        variables="CARGO_REGISTRIES_",
        registries=rf"(?:index|registry) ?=.*|download from `{URL}/(?=config\.json|1/x)",
        sample="config.json",
        download=rf'"dl":\s*"({URL})',
    ),
    Manager(
        questions=("echo GOPROXY $(go env GOPROXY) https://$(go env GOSUMDB | sed 's/[+ ].*//; /^off$/d')",),
        registries=r"GOPROXY.*",
    ),
    Manager(questions=("gem sources",), files=("~/.gem/credentials", "~/.bundle/config"), registries=r"^https?:.*"),
    Manager(files=("~/.m2/settings.xml", "~/.gradle/gradle.properties"), registries=r"<url>.*</url>"),
)
FILES = tuple(file for manager in MANAGERS for file in manager.files)


def persons_path(written: str, environment: Mapping[str, str]) -> Path | None:
    """Returns where a path leads that starts with `~` or a variable, or None if that variable is not set."""
    first, slash, rest = written.partition("/")
    if first.startswith("$"):
        first = environment.get(first[1:]) or USUAL_FOLDERS.get(first[1:], "")
        if not first:
            return None
    return Path(os.path.expanduser(f"{first}{slash}{rest}"))


def existing(files: tuple[str, ...]) -> list[Path]:
    """Returns the paths of those of the person's files that exist."""
    environment = start_environment.variables()
    return [path.resolve() for file in files if (path := persons_path(file, environment)) and os.path.exists(path)]


def settings_in(files: tuple[str, ...]) -> str:
    """Returns the text of those of the person's settings files that exist, without comments."""
    return "\n".join(COMMENT.sub("", read_small(path).decode(errors="replace")) for path in existing(files))


def all_settings() -> str:
    return settings_in(FILES)


def proxy_in_settings() -> str:
    """Returns the proxy that a package manager's or git's settings name, or ""."""
    found = PROXY_SETTING.search(f"{all_settings()}\n{settings_in(GIT_SETTINGS)}")
    return found[1] if found and found[1] not in ("false", "null") else ""
