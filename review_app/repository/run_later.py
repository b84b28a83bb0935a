"""Tells the files that git, a shell, an editor, an agent, CI or an install will run later, without being asked."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from review_app.repository import layout

HOOKS = r"\.(husky|githooks|git-hooks|hooks|lefthook)/.+|\.?lefthook(-local)?\.ya?ml|\.pre-commit-config\.yaml"
SHELLS = r"\.envrc|\.?mise(\.local)?\.toml"
EDITORS = (
    r"\.vscode/(tasks|settings|launch|mcp)\.json|[^/]+\.code-workspace|\.zed/.+|\.devcontainer/.+|\.devcontainer\.json"
    r"|\.idea/(runconfigurations/.+|tools/.+|watchertasks\.xml|startup\.xml)|\.nvim\.lua|\.exrc|\.dir-locals\.el"
)
AGENTS = (
    r"\.claude/(settings[^/]*\.json|hooks/.+)|\.mcp\.json|\.codex/(config\.toml|hooks\.json|hooks/.+|rules/.+)"
    r"|\.gemini/(settings\.json|hooks/.+)|\.cursor/(mcp|hooks)\.json|opencode\.jsonc?|\.opencode/(plugins?|tools?)/.+"
)
CI = (
    r"\.(github|gitea|forgejo)/(workflows|actions)/.+|\.gitlab-ci\.yml|\.(circleci|buildkite|woodpecker)/.+|jenkinsfile"
    r"|azure-pipelines\.yml|bitbucket-pipelines\.yml|\.travis\.yml|\.drone\.yml"
)
INSTALLS = r"setup\.py|build\.rs|binding\.gyp|\.pnpmfile\.cjs|install\.sh"
USUAL_NAME = re.compile(rf"/({HOOKS}|{SHELLS}|{EDITORS}|{AGENTS}|{CI}|{INSTALLS})$", re.DOTALL)
INSTALL_SCRIPT = re.compile(r"(pre|post)?(install|prepare|publish|pack)|prepublishOnly|dependencies")
PATH_IN_CONFIG = re.compile(rb'^\s*(?:hooksPath|path)\s*=\s*"?([^"\r\n]+?)"?\s*$', re.IGNORECASE | re.MULTILINE)


def has_usual_name(path: Path) -> bool:
    return USUAL_NAME.search(str(path).casefold()) is not None


class RunLater:
    """The files that run later in one checkout."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def includes(self, path: Path) -> bool:
        inside = Path("/", path.relative_to(self._root)) if path.is_relative_to(self._root) else path
        return has_usual_name(inside) or any(path.is_relative_to(place) for place in self._used_by_git)

    @cached_property
    def _used_by_git(self) -> list[Path]:
        """Lists where git's own folder leads: its hooks' links, and its config's hooks folder and includes."""
        common = layout.common_folder(self._root)
        places = [common / "hooks"]
        for written in PATH_IN_CONFIG.findall(layout.read_small(common / "config")):
            places += [layout.resolved(base, written) for base in (self._root, common)]
        with suppress(OSError):
            places += (common / "hooks").iterdir()
        real = {Path(os.path.realpath(place)) for place in places}
        return [place for place in real if not self._root.is_relative_to(place)]


def install_scripts(manifest: bytes) -> dict[str, object]:
    """Returns the scripts in a `package.json` that installing or publishing it runs."""
    with suppress(ValueError, AttributeError, RecursionError):
        scripts = json.loads(manifest).get("scripts", {})
        return {name: script for name, script in scripts.items() if INSTALL_SCRIPT.fullmatch(name)}
    return {}
