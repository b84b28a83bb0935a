"""How a chat's agent is started: in the chat's sandbox, with its state folder added."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from review_app.access import Access, is_within
from review_app.errors import Refusal
from review_app.repository.layout import read_small
from sessions_app import sandbox, start_environment
from sessions_app.agents import programs
from sessions_app.agents.programs import Program, StateFolder
from sessions_app.executors import in_thread
from sessions_app.models import Account, Session
from sessions_app.models.hosts import hosts_in
from sessions_app.sandbox import uncopied, unproved
from sessions_app.sandbox.environment import environment_for
from sessions_app.sandbox.network.chat_gate import ChatGate
from sessions_app.sandbox.network.chat_network import Link
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.policy import chat_access, modes_wider_than, with_writable_cache
from sessions_app.tools.conventions.instructions import project_instructions

# Settings often name a script or more instructions that lie beside them.
GUARDED_SUFFIXES = (".sh", ".py", ".js", ".mjs", ".ts", ".md", ".toml")
GUARDED_NAMES = ("bin", "scripts")
PROVIDER_SETTING = re.compile(r"(ANTHROPIC|OPENAI|CODEX|GOOGLE|GEMINI)\w*_BASE_URL")
PROVIDER_IN_SETTINGS = re.compile(r"""base_?url["']?\s*[=:]\s*["']?(https?://[^\s"']+)""", re.IGNORECASE)


@dataclass(frozen=True)
class Start:
    """A command line for the agent, with what it needs beside the chat's usual sandbox."""

    words: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)
    substitutes: Mapping[Path, Path] = field(default_factory=dict)
    """For a file, the one that the agent finds in its place, read-only."""


@dataclass(frozen=True)
class Launch:
    """A process serves its chat for as long as this stays equal."""

    command: str
    access: Access
    trusts_workspace: bool
    chat: Session = field(compare=False)

    @classmethod
    def for_chat(cls, chat_id: object, command: str) -> "Launch":
        """From the rows as they are now."""
        chat = Session.objects.select_related("workspace", "owner__account").filter(pk=str(chat_id)).first()
        if chat is None or not chat.owner.is_active or not Account.of(chat.owner).is_trusted:
            raise Refusal("Only trusted accounts can use another agent. Pick a model, or ask an administrator.")
        access = uncopied.guarded(chat, chat_access(chat))
        assert chat.workspace
        return cls(command, access, chat.workspace.trusts_agent_config, chat)

    @property
    def program(self) -> Program:
        return programs.started_by(self.command)

    @property
    def session_options(self) -> dict[str, Any]:
        own_options = self.program.options if self.trusts_workspace else self.program.untrusting_options
        return {"cwd": str(self.access.workspace), "mcpServers": [], "_meta": dict(own_options)}

    def require_same_access(self) -> None:
        """Refuses once the chat's mode is narrower than the process's sandbox. A wider one waits for the next turn."""
        if self.access.mode in modes_wider_than(Launch.for_chat(self.chat.pk, self.command).access.mode):
            name = self.program.name
            raise Refusal(f"{name} was stopped, since it had wider access than the chat has now. Continue to go on.")

    def skipped_instructions(self) -> str:
        if self.trusts_workspace or not self.program.instructions_need_trust:
            return ""
        return project_instructions(self.access).text

    def keys(self) -> dict[str, str]:
        """Commands do not usually get these, but the agent cannot work without."""
        started_with = start_environment.variables()
        return {name: started_with[name] for name in self.program.key_variables if name in started_with}

    def open_link(self) -> Link:
        """Returns the agent's place in the chat's network, from which it reaches its provider without asking."""
        if sandbox.describe() == sandbox.Backend.BUBBLEWRAP:
            unproved.require_accepted(self.chat.workspace, self.access)
        environment = environment_for(self.access)
        addresses = [value for name, value in environment.items() if PROVIDER_SETTING.fullmatch(name)]
        for settings in (*self._settings(environment), environment.get("OPENCODE_CONFIG_CONTENT", "")):
            addresses += PROVIDER_IN_SETTINGS.findall(settings)
        hosts = hosts_in([*self.program.hosts, *addresses])
        return Link(self.chat, self.access, ChatGate(HostList.of(self.chat), hosts))

    def _settings(self, environment: dict[str, str]) -> Iterator[str]:
        """Yields the text of those of the agent's settings files that it cannot change itself."""
        for folder in self.program.state:
            for name in {*folder.guarded_files, *folder.settings_files}:
                yield read_small((_place_of(folder, environment) / name).resolve()).decode(errors="replace")

    async def prepare(self, link: Link, in_terminal: Start | None = None) -> sandbox.Command:
        """Returns the command that speaks ACP, or else the one for the person's terminal."""
        start = in_terminal or Start(programs.words_of(self.command), self.program.variables)
        words = start.words
        environment = await in_thread(environment_for, self.access)
        await in_thread(self._require_installed, words[0], environment["PATH"])
        access = replace(await in_thread(self._confined, environment), route=link.access.route)
        access = replace(access, substitutes=tuple(start.substitutes.items()))
        added = {**self.keys(), **start.variables}
        if access.route is None:
            added |= _no_proxy_for_loopback(environment)
        if not self.trusts_workspace:
            added |= self.program.untrusting_variables
        own_keys = {name: environment[name] for name in self.program.key_variables if name in environment}
        streams = sandbox.Streams.TERMINAL if in_terminal else sandbox.Streams.PIPES
        or_unconfined = await in_thread(unproved.may_run_unconfined, self.chat.workspace)
        return await sandbox.prepare(
            access, words, variables=added | own_keys, streams=streams, or_unconfined=or_unconfined
        )

    def _require_installed(self, executable: str, search_path: str) -> None:
        if os.sep in executable and not os.path.isabs(executable):
            raise Refusal(f"{executable} would be looked for in each workspace. Give the agent's full path.")
        if shutil.which(executable, path=search_path):
            return
        remedy = "Correct the agent's command in Settings, or ODA_MODEL."
        if self.program.package:
            remedy = f"Install it with: {self.program.install_line}"
        raise Refusal(f"The program {executable} was not found. {remedy}")

    def _confined(self, environment: dict[str, str]) -> Access:
        state = {_place_of(folder, environment): folder for folder in self.program.state}
        config = self._untrusted_config(Path(environment["HOME"]).resolve())
        if self.access.writable is None:
            if config:
                raise Refusal(_cannot_ignore(config[0], "Full access has no sandbox to hide it"))
            return self.access
        if sandbox.describe() != sandbox.Backend.BUBBLEWRAP:
            raise Refusal("Only bubblewrap can confine another agent. Install it, or choose Full access.")
        if is_within(self.access.workspace, state):
            raise Refusal("The workspace is inside the agent's own folder. Pick a model, or choose Full access.")
        for folder in config:
            if folder.is_symlink():
                raise Refusal(_cannot_ignore(folder, "it is a link"))
        guarded = [path for place, folder in state.items() for path in _guard(place, folder)]
        writable = [place for place, folder in state.items() if folder.is_writable]
        read_only = [place for place in state if place not in writable]
        own_sign_in = [*state, *(Path(environment["HOME"], name).resolve() for name in self.program.home_files)]
        access = with_writable_cache(self.access)
        access = access.revealing(path for path in access.credentials if is_within(path, own_sign_in))
        return replace(
            access,
            writable=(*(access.writable or ()), *writable),
            protected=(*access.protected, *read_only, *guarded),
            emptied=tuple(config),
            replaced=tuple(place / name for place, folder in state.items() for name in folder.scratch_folders),
        )

    def _untrusted_config(self, home: Path) -> list[Path]:
        """Agents also look in the folders above. What is in the home folder is the person's own."""
        if self.trusts_workspace:
            return []
        workspace = self.access.workspace
        folders = [folder for folder in (workspace, *workspace.parents) if not home.is_relative_to(folder)]
        candidates = [folder / name for folder in folders for name in self.program.workspace_folders]
        return [path for path in candidates if path.is_dir()]


def _no_proxy_for_loopback(environment: dict[str, str]) -> dict[str, str]:
    """A proxy could not reach the tools that Oda lends, and would be given their token."""
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY", "")
    if exempt == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))


def _cannot_ignore(config: Path, reason: str) -> str:
    return (
        f"The agent would run what {config} says, and {reason}. "
        "Read it, and then turn on Trust this folder's agent config in the workspace's settings."
    )


def _place_of(folder: StateFolder, environment: dict[str, str]) -> Path:
    base = environment.get(folder.variable) or Path(environment["HOME"], folder.usual_place)
    return Path(base, folder.inside).resolve()


def _guard(place: Path, folder: StateFolder) -> list[Path]:
    """Only what exists can be mounted read-only, so what is missing is made, empty."""
    named = [place / name for name in (*folder.guarded_folders, *folder.guarded_files)]
    try:
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        beside = [path for path in place.iterdir() if path.suffix in GUARDED_SUFFIXES or path.name in GUARDED_NAMES]
        guarded = sorted({*named, *beside})
        if folder.is_writable:
            for path in (*guarded, *(place / name for name in folder.scratch_folders)):
                _require_no_link(path)
        for name in (*folder.guarded_folders, *folder.scratch_folders):
            (place / name).mkdir(parents=True, exist_ok=True)
        for name in folder.guarded_files:
            _make_if_missing(place / name)
    except OSError as error:
        raise Refusal(f"Oda cannot prepare the agent's folder {place}: {error.strerror}.") from error
    return guarded


def _require_no_link(path: Path) -> None:
    if os.path.realpath(path) != str(path):
        raise Refusal(
            f"{path} is a link, which the sandbox cannot keep the agent from replacing. "
            "Put the real thing in its place, or choose Full access."
        )


def _make_if_missing(file: Path) -> None:
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text("{}\n" if file.suffix == ".json" else "")
