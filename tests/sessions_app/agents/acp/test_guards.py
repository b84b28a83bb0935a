"""What an agent can change in its state folder, and what Oda leaves there."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from review_app.errors import Refusal
from sessions_app import sandbox
from sessions_app.actions.setup import workspace_settings
from sessions_app.agents import programs
from sessions_app.agents.acp import placeholders
from sessions_app.agents.acp.launch import Launch, Start
from sessions_app.sandbox import backends, seatbelt, unproved
from sessions_app.sandbox.backends import Backend, Sandbox
from tests.support.hosted import answer_to

KEY = "sk-ant-0123456789-abcdefghijklmnopqrstuvwxyz"


@pytest.fixture(autouse=True)
def home(scratch, monkeypatch, settings):
    Path(settings.ODA_DATA_DIR, "claude-code-answers.json").unlink(missing_ok=True)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "GEMINI_CLI_TRUST_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(scratch / "home"))
    (scratch / "home").mkdir()
    return scratch / "home"


@pytest.fixture
def prepared(chat, on_loop):
    """Gives the command for a script that runs as one of the programs would in a terminal."""

    @contextmanager
    def prepare(program, script="true", *, trusts=True, substitutes=None):
        launch = replace(Launch.for_chat(chat.id, program.command), trusts_workspace=trusts)
        with closing(launch.open_link()) as link:
            yield on_loop(launch.prepare(link, Start(["sh", "-c", script], {}, substitutes or {})))

    return prepare


@pytest.fixture
def output_of(on_loop):
    def run(command):
        master, terminal = os.openpty()
        with open(master, "rb", buffering=0) as screen, open(terminal, "wb", buffering=0) as programs_end:
            process = on_loop(command.start(terminal=terminal))
            on_loop(process.wait())
            on_loop(process.stop())
            programs_end.write(b"\0")
            printed = b"".join(iter(lambda: screen.read(1), b"\0"))
        return printed.decode().strip()

    return run


@pytest.fixture
def run(prepared, output_of):
    def run_script(program, script, **options):
        with prepared(program, script, **options) as command:
            return output_of(command)

    return run_script


@pytest.fixture
def machine(monkeypatch):
    def pretend(backend):
        monkeypatch.setattr(backends, "_best_on", lambda path: Sandbox(backend, bubblewrap="bwrap"))

    return pretend


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if not path.is_dir())


def tries_to_plant(path):
    return (
        f"(echo x > {path}; rm -f {path}; echo x > {path}; echo x > {path}.new; mv -f {path}.new {path}; "
        f"rm -f {path}.new) 2>/dev/null"
    )


@pytest.mark.parametrize(("program", "name"), [("GEMINI_CLI", ".gemini/.env"), ("CLAUDE_CODE", ".claude/CLAUDE.md")])
def test_a_missing_setting_stays_missing_and_cannot_be_planted(prepared, output_of, home, program, name):
    file = home / name
    script = f"{tries_to_plant(file)}; mv {file.parent}/{placeholders.FOLDER} {file.parent}/aside; test -e {file}"
    with prepared(getattr(programs, program), f"{script} || echo missing") as command:
        assert output_of(command).endswith("missing")
        assert not file.exists()
    assert files_in(home) == []


def test_a_run_that_ends_leaves_the_guards_of_another(prepared, output_of, run, home):
    with prepared(programs.GEMINI_CLI, tries_to_plant(home / ".gemini/.env")) as command:
        run(programs.GEMINI_CLI, "true")
        output_of(command)
    assert files_in(home) == []


def test_what_the_person_writes_during_a_run_is_kept(prepared, home):
    with prepared(programs.GEMINI_CLI):
        (home / ".gemini/.env").write_text("MINE=1")
    assert not (home / ".gemini/.env").is_symlink()
    assert (home / ".gemini/.env").read_text() == "MINE=1"


def test_the_placeholders_of_a_crash_are_cleared(home):
    (home / ".gemini").mkdir()
    crash = f"""if True:
        import os, pathlib
        from sessions_app.agents import programs
        from sessions_app.agents.acp import placeholders
        with placeholders.held(pathlib.Path("{home}/.gemini"), *programs.GEMINI_CLI.state, as_links=True):
            os._exit(0)
    """
    subprocess.run([sys.executable, "-c", crash], check=True)
    assert ".env" in files_in(home)
    assert not (home / ".gemini/.env").exists()
    placeholders.clear_all({"HOME": str(home)})
    assert list((home / ".gemini").iterdir()) == []


def test_only_the_empty_files_of_earlier_releases_are_cleared(home):
    for name, text in {".gemini/.env": "", ".gemini/settings.json": "{}\n", ".codex/AGENTS.override.md": ""}.items():
        write(home / name, text, 0o600)
    write(home / ".codex/config.toml", "a=1", 0o600)
    write(home / ".codex/hooks.json", "[]\n", 0o600)
    write(home / ".codex/other.md", "", 0o600)
    write(home / ".claude/CLAUDE.md", "")
    placeholders.clear_all({"HOME": str(home)})
    assert files_in(home) == ["CLAUDE.md", "config.toml", "hooks.json", "other.md"]


def test_where_links_cannot_be_guarded_empty_files_last_for_the_run(run, chat, home, machine):
    machine(Backend.BUBBLEWRAP)
    workspace_settings.accept_sandbox(chat.session.workspace)
    assert run(programs.GEMINI_CLI, f"{tries_to_plant('~/.gemini/.env')}; wc -c < ~/.gemini/.env") == "0"
    assert files_in(home) == []


@pytest.mark.parametrize("lies_in", ["home", "workspace"])
def test_a_setting_that_is_a_link_is_read_but_not_changed(run, home, folder, lies_in):
    base = home if lies_in == "home" else folder
    write(base / "dotfiles/v1/settings.json", "mine")
    (base / "dotfiles/now").symlink_to("v1")
    link = home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(base / "dotfiles/now/settings.json")
    swaps = f"cd {base}; (rm dotfiles/now; mv dotfiles/v1 dotfiles/v2; mv dotfiles aside) 2>/dev/null"
    assert run(programs.CLAUDE_CODE, f"{tries_to_plant(link)}; {swaps}; cat {link}") == "mine"
    assert link.is_symlink()
    assert link.read_text() == "mine"


@pytest.mark.parametrize(("name", "target"), [("CLAUDE.md", "missing.md"), ("skills", ".")])
def test_a_link_to_what_cannot_be_guarded_is_refused(run, home, folder, name, target):
    (home / ".claude").mkdir()
    (home / ".claude" / name).symlink_to(folder / target)
    with pytest.raises(Refusal, match="which the agent could then write"):
        run(programs.CLAUDE_CODE, "true")


@pytest.mark.parametrize("is_link", [True, False])
def test_a_substitute_covers_a_missing_or_linked_setting(run, home, scratch, is_link):
    file = home / ".gemini/settings.json"
    write(scratch / "merged", "merged")
    write(home / "dotfile", "mine")
    if is_link:
        file.parent.mkdir()
        file.symlink_to(home / "dotfile")
    assert run(programs.GEMINI_CLI, f"cat {file}", substitutes={file: scratch / "merged"}) == "merged"
    assert file.exists() == is_link


def test_claude_keeps_harmless_answers_and_nothing_else(run, home, settings, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    own = {"mcpServers": {"mine": {"command": "true"}}, "primaryApiKey": "sign-in"}
    write(home / ".claude.json", json.dumps(own))
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {"/a": {"hasClaudeMdExternalIncludesApproved": True}},
    }
    planted = {"mcpServers": {"planted": {}}, "theme": {"command": "x"}, "primaryApiKey": "other"}
    run(programs.CLAUDE_CODE, f"echo '{json.dumps(answers | planted)}' > ~/.claude/.config.json")
    assert json.loads(run(programs.CLAUDE_CODE, "cat ~/.claude/.config.json")) == own | answers
    assert files_in(home) == [".claude.json"]
    assert json.loads((home / ".claude.json").read_text()) == own
    stored = Path(settings.ODA_DATA_DIR, "claude-code-answers.json")
    assert KEY[-20:] not in stored.read_text()


@pytest.mark.slow
def test_claude_changes_only_its_own_projects_conversations(run, home, folder):
    projects = home / ".claude/projects"
    own = re.sub("[^a-zA-Z0-9]", "-", str(folder))
    write(projects / f"{own}-admin/memory/MEMORY.md", "theirs")
    write(projects / own / "resumed.jsonl", "old\n")
    worktree = f"{own}--claude-worktrees-a"
    script = (
        f"cd {projects}; echo new >> ./{own}/resumed.jsonl; rm -rf ./{own}-admin; "
        f"mkdir ./{worktree} ./-planted; touch ./{worktree}/new.jsonl ./-planted/MEMORY.md"
    )
    run(programs.CLAUDE_CODE, script)
    assert (projects / f"{own}-admin/memory/MEMORY.md").read_text() == "theirs"
    assert (projects / own / "resumed.jsonl").read_text() == "old\nnew\n"
    assert (projects / worktree / "new.jsonl").exists()
    assert not (projects / "-planted").exists()


@pytest.mark.parametrize("left", ["nonsense", "[1]", '{"projects": 1}', '{"projects": {"a": []}}'])
def test_a_spoiled_copy_of_claudes_config_is_dropped(run, left):
    run(programs.CLAUDE_CODE, f"echo '{left}' > ~/.claude/.config.json")
    assert run(programs.CLAUDE_CODE, "cat ~/.claude/.config.json") == "{}"


@pytest.mark.parametrize(
    ("rules", "trusted"),
    [
        ({}, ""),
        ({"ws": "TRUST_FOLDER"}, "true"),
        ({"other": "TRUST_PARENT"}, "true"),
        ({".": "TRUST_FOLDER", "ws": "DO_NOT_TRUST"}, ""),
    ],
)
def test_gemini_trusts_a_checkout_if_the_person_trusts_its_folder(run, home, scratch, rules, trusted):
    write(home / ".gemini/trustedFolders.json", json.dumps({str(scratch / name): rules[name] for name in rules}))
    assert run(programs.GEMINI_CLI, "echo $GEMINI_CLI_TRUST_WORKSPACE", trusts=False) == trusted


def test_seatbelts_profile_guards_the_state_folder_without_placeholders(prepared, chat, home, folder, machine):
    machine(Backend.SEATBELT)
    workspace_settings.accept_sandbox(chat.session.workspace)
    (folder / ".codex").mkdir()
    (home / ".codex").mkdir()
    (home / ".codex/AGENTS.md").symlink_to(folder / "README.md")
    with prepared(programs.CODEX) as command:
        assert files_in(home) == ["AGENTS.md"]
    words = command.argv[command.argv.index(seatbelt.PROGRAM) :]
    profile = words[2]
    for name, _, path in (word.removeprefix("-D").partition("=") for word in words if word.startswith("-D")):
        profile = profile.replace(f'(param "{name}")', path)
    _, _, later = profile.partition(f"(allow file-write* (subpath {home}/.codex))")
    for path in (folder / "README.md", *(home / ".codex" / name for name in ("config.toml", "AGENTS.md", "tmp"))):
        assert f"(deny file-write* (subpath {path}))" in later
    assert f"(deny file-write-unlink (literal {home}/.codex))" in later
    with pytest.raises(Refusal, match="Trust this folder"), prepared(programs.CODEX, trusts=False):
        pass


@pytest.mark.parametrize("backend", [None, Backend.LANDLOCK])
def test_without_a_sandbox_that_can_guard_it_a_program_runs_only_once_that_is_accepted(
    prepared, chat, machine, backend
):
    machine(backend)
    with pytest.raises(sandbox.NoSandbox) as refusal, prepared(programs.CLAUDE_CODE):
        pass
    assert "Full access" not in str(refusal.value)
    chat.session.workspace.add_rules([unproved.NO_SANDBOX])
    with prepared(programs.CLAUDE_CODE) as command:
        assert command.backend is None


@pytest.mark.slow
def test_a_hosted_agent_asks_once_before_it_runs_without_a_sandbox(agent, state, machine):
    state.mkdir()
    machine(None)
    agent.start("do edit('a.txt', 'new')")
    agent.approval()
    assert "run Codex without a sandbox" in agent.page()
    agent.answer("reject")
    assert "Codex was not started" in agent.wait().error
    agent.start("do edit('a.txt', 'new')")
    agent.answer("always")
    assert [file.name for file in agent.wait().change_set.files.all()] == ["a.txt"]
    assert answer_to(agent, "Again") == "Heard: Again"
