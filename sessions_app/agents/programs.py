"""What Oda knows of the agent programs that it hosts. Pages use this, so it leaves the protocol's library unloaded."""

import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from review_app.errors import Refusal
from review_app.repository.layout import read_small


@dataclass(frozen=True)
class StateFolder:
    """Where an agent keeps its conversations and its sign-in."""

    variable: str
    usual_place: str
    """Under the home folder, unless the variable names another."""
    inside: str = ""
    is_writable: bool = True
    guarded_folders: tuple[str, ...] = ()
    guarded_files: tuple[str, ...] = ()
    """The person's own use of the agent would run or obey what is in these, outside any sandbox."""
    scratch_folders: tuple[str, ...] = ()
    """It must write these, and the person's own running sessions load scripts from them. So it gets new ones."""
    settings_files: tuple[str, ...] = ()
    """More that may name its provider, in a folder that is not writable."""
    needed_files: Mapping[str, str] = field(default_factory=dict)
    """What it would write there itself, and does not start without."""

    def place_in(self, environment: Mapping[str, str]) -> Path:
        base = environment.get(self.variable) or Path(environment.get("HOME") or Path.home(), self.usual_place)
        return Path(base, self.inside).resolve()

    def read(self, name: str, environment: Mapping[str, str]) -> str:
        """Returns the text of a file in it, or "" if that is missing."""
        return read_small(Path(os.path.realpath(self.place_in(environment) / name))).decode(errors="replace")


@dataclass(frozen=True)
class Program:
    name: str
    command: str = ""
    package: str = ""
    adapts: str = ""
    """The agent's own program, where the command is an adapter that is installed apart from it."""
    sign_in: str = "Sign in with its own program, in a terminal."
    key_variables: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    """Its provider's, for the model and the sign-in. Its settings may name others."""
    home_files: tuple[str, ...] = ()
    """Its own, beside its state folder. Other programs must ask to read them."""
    state: tuple[StateFolder, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    workspace_folders: tuple[str, ...] = ()
    """This and the next two keep it from the config of a workspace that is not trusted."""
    untrusting_variables: Mapping[str, str] = field(default_factory=dict)
    untrusting_options: Mapping[str, Any] = field(default_factory=dict)
    instructions_need_trust: bool = False
    """With the workspace's config it also leaves out `AGENTS.md` and `CLAUDE.md`, so Oda passes those on."""

    @property
    def executable(self) -> str:
        return self.command.partition(" ")[0]

    @property
    def install_line(self) -> str:
        return f"npm install -g {self.package}"

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.executable) is not None

    @property
    def lacks_adapter(self) -> bool:
        return bool(self.adapts and shutil.which(self.adapts)) and not self.is_installed


EXTENSIONS = ("agents", "commands", "hooks", "skills")
NO_BYPASS = {"allowDangerouslySkipPermissions": False}
CLAUDES_FIRST_CONFIG = ".config.json"
"""Where this is in its state folder, Claude Code reads it in place of `.claude.json`."""
CLAUDE_CODE = Program(
    "Claude Code",
    "claude-agent-acp",
    "@agentclientprotocol/claude-agent-acp",
    adapts="claude",
    sign_in="Run claude in a terminal and sign in there, or start Oda with ANTHROPIC_API_KEY.",
    key_variables=("ANTHROPIC_API_KEY",),
    hosts=("*.anthropic.com", "claude.ai", "*.claude.com"),
    home_files=(".claude.json", "Library/Keychains"),
    state=(
        StateFolder(
            "CLAUDE_CONFIG_DIR",
            ".claude",
            guarded_folders=(*EXTENSIONS, "local", "output-styles", "plugins", "rules"),
            guarded_files=("settings.json", "settings.local.json", ".claude.json", CLAUDES_FIRST_CONFIG, "CLAUDE.md"),
            scratch_folders=("shell-snapshots", "session-env", "backups"),
        ),
    ),
    variables={
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        # Its statistics go to other companies' hosts, each of which would ask.
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    options={"claudeCode": {"options": NO_BYPASS}},
    untrusting_options={"claudeCode": {"options": {**NO_BYPASS, "settingSources": ["user"]}}},
    instructions_need_trust=True,
)
CODEX = Program(
    "Codex",
    "codex-acp",
    "@agentclientprotocol/codex-acp",
    adapts="codex",
    sign_in="Run codex login in a terminal, or start Oda with OPENAI_API_KEY.",
    key_variables=("OPENAI_API_KEY", "CODEX_API_KEY"),
    hosts=("api.openai.com", "auth.openai.com", "chatgpt.com", "ab.chatgpt.com"),
    state=(
        StateFolder(
            "CODEX_HOME",
            ".codex",
            guarded_folders=("agents", "hooks", "packages", "plugins", "prompts", "rules", "skills"),
            guarded_files=("config.toml", "hooks.json", ".env", "AGENTS.md", "AGENTS.override.md"),
            scratch_folders=("shell_snapshots", "tmp"),
        ),
    ),
    variables={"NO_BROWSER": "1"},
    workspace_folders=(".codex",),
)
GEMINI_CLI = Program(
    "Gemini CLI",
    "gemini --acp",
    "@google/gemini-cli",
    sign_in="Run gemini in a terminal and sign in there, or start Oda with GEMINI_API_KEY.",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    hosts=tuple(
        f"{name}.googleapis.com" for name in ("generativelanguage", "cloudcode-pa", "aiplatform", "oauth2", "play")
    ),
    state=(
        StateFolder(
            "GEMINI_CLI_HOME",
            "",
            inside=".gemini",
            guarded_folders=(*EXTENSIONS, "extensions", "policies", "tmp/bin"),
            guarded_files=("settings.json", "trustedFolders.json", ".env", "GEMINI.md"),
        ),
    ),
    variables={"GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "1"},
    workspace_folders=(".gemini",),
)
OPENCODE = Program(
    "opencode",
    "opencode acp",
    "opencode-ai",
    sign_in="Run opencode auth login in a terminal.",
    hosts=(
        "opencode.ai",
        "*.opencode.ai",
        "models.dev",
        "openrouter.ai",
        *CLAUDE_CODE.hosts,
        *CODEX.hosts,
        GEMINI_CLI.hosts[0],
    ),
    state=(
        StateFolder(
            "XDG_CONFIG_HOME",
            ".config",
            inside="opencode",
            is_writable=False,
            settings_files=("opencode.json", "opencode.jsonc"),
            needed_files={".gitignore": "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"},
        ),
        StateFolder("XDG_DATA_HOME", ".local/share", inside="opencode", guarded_folders=("bin",)),
        # Version 2 finds its background server through that file.
        StateFolder("XDG_STATE_HOME", ".local/state", inside="opencode", guarded_files=("service.json",)),
    ),
    variables={"OPENCODE_DISABLE_AUTOUPDATE": "1"},
    untrusting_variables={"OPENCODE_DISABLE_PROJECT_CONFIG": "1"},
    instructions_need_trust=True,
)
KNOWN = (CLAUDE_CODE, CODEX, GEMINI_CLI, OPENCODE)


def words_of(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError:
        raise Refusal("The agent's command has a quotation mark that is not closed. Correct it.") from None
    if not words:
        raise Refusal("The agent has no command. Give one, such as: gemini --acp")
    return [os.path.expanduser(word) for word in words]


def require_installed(program: Program, executable: str, search_path: str | None = None) -> None:
    if os.sep in executable and not os.path.isabs(executable):
        raise Refusal(f"{executable} would be looked for in each workspace. Give the agent's full path.")
    if shutil.which(executable, path=search_path):
        return
    remedy = "Correct the agent's command in Settings, or ODA_MODEL."
    if program.package:
        remedy = f"Install it with: {program.install_line}"
    raise Refusal(f"The program {executable} was not found. {remedy}")


def started_by(command: str) -> Program:
    """Also through a full path or `npx`."""
    words = [word.strip("'\"") for word in command.split()]
    for program in KNOWN:
        for word in words:
            is_package = word == program.package or word.startswith(f"{program.package}@")
            if is_package or os.path.basename(word) == program.executable:
                return program
    return _unknown(words)


def _unknown(words: list[str]) -> Program:
    """It may be a script around a known one, so it is kept from the workspace's config in all their ways."""
    names = [word for word in words if word != "env" and "=" not in word and not word.startswith("-")]
    return Program(
        " ".join(os.path.basename(name) for name in names[:2]) or "The agent",
        workspace_folders=(*CODEX.workspace_folders, *GEMINI_CLI.workspace_folders),
        untrusting_variables=OPENCODE.untrusting_variables,
        untrusting_options=CLAUDE_CODE.untrusting_options,
    )
