"""How a chat's agent is started: in the chat's sandbox, with its state folder added."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import display
from review_app.visible import first_of
from sessions_app import sandbox, start_environment
from sessions_app.agents import programs
from sessions_app.agents.acp import claude_config, claude_projects, gemini_trust, guards, placeholders
from sessions_app.agents.programs import Program
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.models import Account, Session
from sessions_app.models.hosts import hosts_in
from sessions_app.sandbox import uncopied, unproved
from sessions_app.sandbox.backends import backend_for
from sessions_app.sandbox.environment import environment_for
from sessions_app.sandbox.network.chat_gate import ChatGate
from sessions_app.sandbox.network.chat_network import Link
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.policy import chat_access, modes_wider_than, private_folder, with_writable_cache
from sessions_app.sandbox.secrets import ChatSecrets
from sessions_app.tools.conventions.instructions import project_instructions

NAMED_FILES = 5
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
    secret_files: tuple[Path, ...] = ()
    """Hidden from the agent, which would send their secrets to its provider unmasked."""
    without_secrets: Mapping[Path, str] = field(default_factory=dict, compare=False)
    """What it finds in those of them that git or a package manager cannot do without."""

    @classmethod
    def for_chat(cls, chat_id: object, command: str) -> "Launch":
        """From the rows as they are now."""
        chat = Session.objects.select_related("workspace", "owner__account").filter(pk=str(chat_id)).first()
        if chat is None or not chat.owner.is_active or not Account.of(chat.owner).is_trusted:
            raise Refusal("Only trusted accounts can use another agent. Pick a model, or ask an administrator.")
        access = uncopied.guarded(chat, chat_access(chat))
        assert chat.workspace
        return cls(command, access, chat.workspace.trusts_agent_config, chat)

    def hiding(self, secrets: ChatSecrets) -> "Launch":
        """Returns this launch with the files that hold secrets hidden, unless the person allows them."""
        assert self.chat.workspace
        # Landlock cannot hide a file in the workspace, and the person has been asked about running without that.
        if unproved.SECRETS_SHOWN in self.chat.workspace.rules or self.backend() in (None, sandbox.Backend.LANDLOCK):
            return self
        files = secrets.files_with_secrets()
        copies = secrets.settings_without_secrets() if self.backend() == sandbox.Backend.BUBBLEWRAP else {}
        return replace(self, secret_files=tuple(dict.fromkeys([*files, *copies])), without_secrets=copies)

    @property
    def should_ask_about_secrets(self) -> bool:
        assert self.chat.workspace
        return bool(self.secret_files) and unproved.SECRETS_HIDDEN not in self.chat.workspace.rules

    @property
    def secrets_question(self) -> str:
        return f"let {self.program.name} read {self._secret_names}, whose secrets its provider would get unmasked"

    @property
    def secrets_note(self) -> str:
        return (
            f"Hidden from {self.program.name}, whose provider would get the secrets unmasked: {self._secret_names}. "
            "To allow them: oda workspace DIR --agents-read-secrets"
        )

    @property
    def _secret_names(self) -> str:
        return ", ".join(first_of([display(self.access.workspace, file) for file in self.secret_files], NAMED_FILES))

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

    def environment(self) -> dict[str, str]:
        """Returns the variables of the chat's commands, with the agent's keys."""
        return self.keys() | environment_for(self.access)

    def backend(self) -> sandbox.Backend | None:
        """Returns the sandbox that confines the agent. Raises NoSandbox if none can, until the person accepts that."""
        backend = backend_for(self.access, or_unconfined=True)
        # Landlock cannot close a part of a folder that it opens.
        if backend == sandbox.Backend.LANDLOCK and self.program.state:
            backend = None
        if backend or self.access.writable is None or unproved.may_run_unconfined(self.chat.workspace):
            return backend
        raise sandbox.NoSandbox(
            f"No sandbox on this machine can confine {self.program.name}. "
            "Run oda check for the fix, or send it a message on the page, which asks whether it may run without one."
        )

    def distrusts_folder(self) -> bool:
        """Whether it is Gemini CLI in a folder that the person trusts neither in Oda nor there."""
        if self.program is not programs.GEMINI_CLI or self.trusts_workspace:
            return False
        assert self.chat.workspace
        return not gemini_trust.trusts(Path(self.chat.workspace.path).resolve(), self.environment())

    def open_link(self) -> Link:
        """Returns the agent's place in the chat's network, from which it reaches its provider without asking."""
        if self.backend():
            unproved.require_accepted(self.chat.workspace, self.access)
        environment = self.environment()
        addresses = [value for name, value in environment.items() if PROVIDER_SETTING.fullmatch(name)]
        addresses += PROVIDER_IN_SETTINGS.findall(environment.get("OPENCODE_CONFIG_CONTENT", ""))
        for folder in self.program.state:
            # Only those settings that it cannot change itself.
            for name in (*folder.guarded_files, *folder.settings_files):
                addresses += PROVIDER_IN_SETTINGS.findall(folder.read(name, environment))
        hosts = hosts_in([*self.program.hosts, *addresses])
        return Link(self.chat, self.access, ChatGate(HostList.of(self.chat), hosts))

    async def prepare(self, link: Link, in_terminal: Start | None = None) -> sandbox.Command:
        """Returns the command that speaks ACP, or else the one for the person's terminal.

        Its guards end with the link, so close that only once the process has ended.
        """
        start = in_terminal or Start(programs.words_of(self.command), self.program.variables)
        environment = await in_thread(self.environment)
        await in_thread(programs.require_installed, self.program, start.words[0], environment["PATH"])
        access = await uninterrupted(in_thread(self._confined, link, environment, in_terminal))
        variables = {**start.variables, **await in_thread(self._variables, access, environment, in_terminal)}
        streams = sandbox.Streams.TERMINAL if in_terminal else sandbox.Streams.PIPES
        return await sandbox.prepare(access, start.words, variables=variables, streams=streams)

    def _variables(self, access: Access, environment: dict[str, str], in_terminal: Start | None) -> dict[str, str]:
        variables = {name: environment[name] for name in self.program.key_variables if name in environment}
        if access.route is None:
            variables |= _no_proxy_for_loopback(environment)
        if not self.trusts_workspace:
            variables |= self.program.untrusting_variables
        # Gemini CLI does not know that a worktree stands for the folder.
        if self.program is programs.GEMINI_CLI and not self.distrusts_folder():
            variables[gemini_trust.VARIABLE] = "true"
        # It skips the question about trust, whose answer it could not save.
        if self.program is programs.CLAUDE_CODE and in_terminal and self.trusts_workspace and access.writable:
            variables["CLAUDE_CODE_SANDBOXED"] = "1"
        return variables

    def _confined(self, link: Link, environment: dict[str, str], in_terminal: Start | None) -> Access:
        for folder in self.program.state:
            placeholders.clear(folder.place_in(environment), folder)
        backend = self.backend()
        config = self._untrusted_config(Path(environment["HOME"]).resolve())
        # Seatbelt could close the folder, but Codex then drops the person's own config too.
        if config and backend != sandbox.Backend.BUBBLEWRAP:
            raise Refusal(_cannot_ignore(config[0], "only bubblewrap's sandbox can hide it"))
        if backend is None:
            return replace(link.access, writable=None)
        if linked := next(filter(Path.is_symlink, config), None):
            raise Refusal(_cannot_ignore(linked, "it is a link"))
        access = replace(with_writable_cache(self.access), route=link.access.route, emptied=tuple(config))
        access = guards.with_state(access, self.program, environment, link.cleanup)
        hidden = tuple(file for file in self.secret_files if file not in self.without_secrets)
        access = replace(access.hiding(hidden), runs_long=True)
        if backend != sandbox.Backend.BUBBLEWRAP:
            return access
        wanted = in_terminal.substitutes if in_terminal else {}
        substitutes = {file.resolve(): substitute for file, substitute in wanted.items()}
        for file in substitutes:
            if placeholders.FOLDER in file.parts:  # A mount needs something to cover.
                placeholders.fill_if_missing(file)
        substitutes |= self._copies_without_secrets(link)
        if self.program is programs.CLAUDE_CODE:
            substitutes |= link.cleanup.enter_context(claude_projects.own_only(access, environment))
        if self.program is programs.CLAUDE_CODE and in_terminal:
            substitutes |= link.cleanup.enter_context(claude_config.private_copy(environment))
        return replace(access, substitutes=tuple(substitutes.items()))

    def _copies_without_secrets(self, link: Link) -> dict[Path, Path]:
        copies = {}
        for file, text in self.without_secrets.items():
            # Not in the temporary area, where any chat's commands could change it.
            folder = private_folder(Account.of(self.chat.owner), ".settings")
            copies[file] = Path(link.cleanup.enter_context(TemporaryDirectory(dir=folder))) / file.name
            copies[file].write_text(text, encoding="utf-8")
        return copies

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
