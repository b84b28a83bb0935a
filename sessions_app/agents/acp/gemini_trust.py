"""Whether the person has told Gemini CLI to trust a folder. Elsewhere it loads no `GEMINI.md` and no MCP server."""

import re
from collections.abc import Mapping
from pathlib import Path

from sessions_app.agents.programs import GEMINI_CLI

VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"
# Its JSON files may have comments.
RULE = re.compile(r'^(?!\s*//).*?"(/[^"]*)"\s*:\s*"(TRUST_FOLDER|TRUST_PARENT|DO_NOT_TRUST)"', re.MULTILINE)
SWITCHED_OFF = re.compile(r'"folderTrust"\s*:\s*\{\s*"enabled"\s*:\s*false')


def trusts(folder: Path, environment: Mapping[str, str]) -> bool:
    if environment.get(VARIABLE) in ("true", "false"):
        return environment[VARIABLE] == "true"
    (state,) = GEMINI_CLI.state
    if SWITCHED_OFF.search(state.read("settings.json", environment)):
        return True
    rules = RULE.findall(state.read("trustedFolders.json", environment).replace('",', '",\n'))
    for path, level in sorted(rules, key=lambda rule: -len(rule[0])):
        covered = Path(path).parent if level == "TRUST_PARENT" else Path(path)
        if folder.is_relative_to(covered.resolve()):
            return bool(level != "DO_NOT_TRUST")
    return False
