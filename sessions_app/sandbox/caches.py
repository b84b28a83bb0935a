"""A workspace's own caches for package managers and compilers, since a command may not write the person's.

What the person has already downloaded, such as browsers and models, shows in them through links.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from review_app.access import Access
from review_app.storage.files import open_folder

FOLDER_FOR = {
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "CCACHE_DIR": "ccache",
    "CONDA_PKGS_DIRS": "conda",
    "COREPACK_HOME": "node/corepack",
    "DENO_DIR": "deno",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go/pkg/mod",
    "GRADLE_USER_HOME": "gradle",
    "NPM_CONFIG_CACHE": "npm",
    "NUGET_PACKAGES": "nuget",
    "PIP_CACHE_DIR": "pip",
    "PNPM_HOME": "pnpm",
    "POETRY_CACHE_DIR": "pypoetry",
    "PRE_COMMIT_HOME": "pre-commit",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "npm_config_cache": "npm",
}
# On macOS these would use ~/Library/Caches, whatever XDG_CACHE_HOME says.
FOLDER_ON_MACOS_FOR = {
    "BLACK_CACHE_DIR": "black",
    "CLANG_MODULE_CACHE_PATH": "clang",
    "COMPOSER_CACHE_DIR": "composer",
    "CP_CACHE_DIR": "cocoapods",
    "CYPRESS_CACHE_FOLDER": "Cypress",
    "GOLANGCI_LINT_CACHE": "golangci-lint",
    "HATCH_CACHE_DIR": "hatch",
    "MISE_CACHE_DIR": "mise",
    "PDM_CACHE_DIR": "pdm",
    "PIPENV_CACHE_DIR": "pipenv",
    "PIP_TOOLS_CACHE_DIR": "pip-tools",
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
    "PYLINTHOME": "pylint",
    "SCCACHE_DIR": "sccache",
    "STATICCHECK_CACHE": "staticcheck",
    "SWIFTPM_MODULECACHE_OVERRIDE": "swiftpm",
    "VIRTUALENV_OVERRIDE_APP_DATA": "virtualenv",
    "electron_config_cache": "electron",
    "npm_config_devdir": "node-gyp",
}
DOWNLOADS_ON_MACOS = ("ms-playwright", "Cypress", "electron")
# These programs keep the person's settings in the folder that is moved: its usual place, and the settings' names.
SETTINGS_IN = {
    "CARGO_HOME": (".cargo", ("config.toml", "config", "credentials.toml")),
    "GRADLE_USER_HOME": (".gradle", ("gradle.properties", "init.gradle", "init.d")),
}
# Programs rewrite what is in these, so a link to the person's read-only copy would break them.
NEVER_LINKED = {
    *(folder.partition("/")[0] for folder in FOLDER_FOR.values()),
    *("bazel", "black", "composer", "fontconfig", "golangci-lint", "gopls", "hatch", "matplotlib", "mise", "nix"),
    *("node-gyp", "pdm", "pip-tools", "pipenv", "pylint", "sccache", "staticcheck", "virtualenv", "xet", "zig"),
}
# Most programs keep one download in each entry of their folder. These keep them further down.
LINKED_DEEPER = {"huggingface": 2, "puppeteer": 2, "torch": 3}
MOST_LINKS_A_FOLDER = 300


def prepare(access: Access, environment: Mapping[str, str]) -> dict[str, str]:
    """Makes the cache ready for a command, and returns the variables that lead programs to it."""
    cache = access.cache
    if cache is None:
        return {}
    if access.trusted:
        _remove_dead_links(cache)
        for own_place, original in _originals(environment):
            if access.may_read(original):
                _link(cache / own_place, original, depth=len(own_place.parts) - 1)
    variables = {name: str(cache / folder) for name, folder in FOLDER_FOR.items()}
    if sys.platform == "darwin":
        variables |= {
            name: str(cache / folder) for name, folder in FOLDER_ON_MACOS_FOR.items() if name not in environment
        }
    variables["XDG_CACHE_HOME"] = str(cache)
    # Go writes its list of checksums under the first folder of GOPATH.
    persons_go = environment.get("GOPATH") or os.path.join(environment["HOME"], "go")
    variables["GOPATH"] = os.pathsep.join([str(cache / "go"), persons_go])
    # A hard link would let an edit in one project change the cached copy that every other project gets.
    variables["UV_LINK_MODE"] = "copy"
    if not _has_pythons_from_uv(environment):
        variables["UV_PYTHON_INSTALL_DIR"] = str(cache / "uv-python")
    return variables


def _originals(environment: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """The person's settings and downloads, each after the place where it belongs in the account's cache."""
    home = Path(environment["HOME"])
    for variable, (usual_place, names) in SETTINGS_IN.items():
        folder = Path(environment.get(variable) or home / usual_place)
        for name in names:
            if os.path.exists(folder / name):
                yield Path(FOLDER_FOR[variable], name), folder / name
    persons_cache = Path(environment.get("XDG_CACHE_HOME") or home / ".cache")
    for download in _downloads_in(persons_cache):
        yield download.relative_to(persons_cache), download
    for name in DOWNLOADS_ON_MACOS if sys.platform == "darwin" else ():
        folder = home / "Library" / "Caches" / name
        yield from ((Path(name, download), folder / download) for download in _names_in(folder))


def _downloads_in(cache: Path) -> Iterator[Path]:
    for name in _names_in(cache):
        if name not in NEVER_LINKED and os.path.isdir(cache / name):
            yield from _entries(cache / name, LINKED_DEEPER.get(name, 1))


def _entries(path: Path, depth: int) -> Iterator[Path]:
    """The folders above them stay the account's own, so that a new download can go beside the old ones."""
    if depth == 0 or not os.path.isdir(path):
        yield path
        return
    for name in _names_in(path):
        if name not in NEVER_LINKED:
            yield from _entries(path / name, depth - 1)


def _names_in(folder: Path) -> list[str]:
    """Hidden names are left out, since they are locks and bookkeeping that a program must be able to write."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in islice(entries, MOST_LINKS_A_FOLDER)]
    except OSError:
        return []
    return [name for name in names if not name.startswith(".")]


def _link(place: Path, original: Path, *, depth: int) -> None:
    if os.path.lexists(place):
        return
    # Commands write here, so a link that one of them left must not lead Oda elsewhere.
    with suppress(OSError), open_folder(place.parent, make=depth) as folder:
        os.symlink(original, place.name, dir_fd=folder)


def _remove_dead_links(cache: Path) -> None:
    """A link to a download that the person has since deleted would stand in the way of a new one."""
    for place in _downloads_in(cache):
        if os.path.islink(place) and not os.path.exists(place):
            with suppress(OSError), open_folder(place.parent) as folder:
                os.unlink(place.name, dir_fd=folder)


def _has_pythons_from_uv(environment: Mapping[str, str]) -> bool:
    data_home = environment.get("XDG_DATA_HOME") or os.path.join(environment["HOME"], ".local/share")
    folder = environment.get("UV_PYTHON_INSTALL_DIR") or os.path.join(data_home, "uv/python")
    return bool(_names_in(Path(folder)))
