import socket

import pytest

from sessions_app.models import McpServer
from tests.support import sites
from tests.support.git import commit_all, git
from tests.support.programs import require_program
from tests.toolchains.registries import publish_crate, publish_go_module, publish_private_packages, serving, write_files

pytestmark = pytest.mark.timeout(900)


def test_venv_and_pip(run):
    assert "1.16.0" in run("python3 -m venv .venv; .venv/bin/pip install -q six==1.16.0; .venv/bin/pip freeze")


def test_uv_sync(run, folder):
    require_program("uv")
    (folder / "pyproject.toml").write_text('[project]\nname = "shop"\nversion = "1"\ndependencies = ["six==1.16.0"]\n')
    assert "six is 1.16.0" in run("uv sync; uv run python -c 'import six; print(\"six is\", six.__version__)'")


def test_npm_and_npx(run, folder):
    require_program("npm")
    (folder / "package.json").write_text('{"dependencies": {"is-number": "7.0.0"}}')
    printed = run("npm install; node -p 'require(\"is-number\")(1)'; npx --yes semver@7 -i minor 1.2.3")
    assert {"true", "1.3.0"} <= set(printed.split())


def test_behind_a_companys_proxy(run, monkeypatch):
    require_program("npm")
    with sites.serving() as company:
        company.open_tunnel = lambda target: socket.create_connection((target.partition(":")[0], 443))
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:password@127.0.0.1:{company.port}")
        run("python3 -m venv .venv; .venv/bin/pip install -q six==1.16.0; npm install is-number@7.0.0")
    assert len({target for _, target, *_ in company.seen}) >= 2
    assert all("Proxy-Authorization" in headers for _, _, headers, _ in company.seen)


def test_private_registries_behind_a_proxy_in_the_persons_settings(run, home, monkeypatch):
    require_program("npm")
    sites.made_up_names(monkeypatch)
    with sites.serving() as company:
        publish_private_packages(company, "http://registry.test", downloads="http://files.test")
        proxy = f"http://127.0.0.1:{company.port}"
        pip = f"proxy = {proxy}\nindex-url = http://me:of-the-person@registry.test/simple"
        pip += "\ntrusted-host = registry.test files.test"
        npm = f"proxy={proxy}\n@shop:registry=http://registry.test/\n//registry.test/:_authToken=of-the-person\naudit=false"
        write_files(home, {".config/pip/pip.conf": f"[global]\n{pip}\n", ".npmrc": f"{npm}\nupdate-notifier=false\n"})
        printed = run("""python3 -m venv .venv; .venv/bin/pip install -q greeting; npm install @shop/greeting
            .venv/bin/python -c 'import greeting; print(greeting.WORDS)'; node -e 'require("@shop/greeting")'""")
    assert {"hello from a wheel", "hello from npm"} <= set(printed.splitlines())


def test_cargo_is_not_refused_its_own_registry(run):
    """Whether that answers is left open, since a machine with a mirror may not reach it."""
    require_program("cargo")
    assert "403" not in run("CARGO_NET_RETRY=0 cargo info itoa || true")


def test_cargo_with_the_persons_registry_setting(run, folder, scratch, home):
    require_program("cargo")
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\ngreeting = "1"\n'
    write_files(folder, {"Cargo.toml": manifest, "src/main.rs": 'fn main() { println!("{}", greeting::WORDS); }'})
    with serving(scratch / "registry") as address:
        publish_crate(scratch / "registry", address)
        mirror = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+{address}/"\n'
        write_files(home, {".cargo/config.toml": mirror})
        assert "hello from a crate" in run("cargo build; target/debug/shop")


def test_go_with_the_persons_proxy_setting(run, folder, scratch, home, monkeypatch):
    require_program("go")
    (home / ".netrc").write_text("machine forge.test login me password hidden\n")
    publish_go_module(scratch / "proxy")
    program = 'package main\nimport "example.com/greeting"\nfunc main() { println(greeting.Words) }\n'
    write_files(folder, {"go.mod": "module shop\ngo 1.20\nrequire example.com/greeting v1.0.0\n", "main.go": program})
    with serving(scratch / "proxy") as address:
        monkeypatch.setenv("GOPROXY", address)
        monkeypatch.setenv("GOSUMDB", "off")
        assert "hello from Go" in run("go mod tidy; go build; ./shop")


def test_pre_commit_installs_and_runs_a_hook(run, folder, scratch):
    hooks = scratch / "hooks"
    files = {
        ".pre-commit-hooks.yaml": "- {id: greet, name: greet, entry: greet, language: python, verbose: true}",
        "pyproject.toml": '[project]\nname = "greet"\nversion = "1"\nscripts = {greet = "greet:main"}\n',
        "greet.py": "def main():\n    print('hello from a hook')\n",
    }
    write_files(hooks, files)
    git(hooks, "init", "-q")
    commit_all(hooks)
    revision = git(hooks, "rev-parse", "HEAD").strip()
    settings = f"repos: [{{repo: '{hooks}', rev: '{revision}', hooks: [{{id: greet}}]}}]"
    (folder / ".pre-commit-config.yaml").write_text(settings)
    script = "python3 -m venv .venv; .venv/bin/pip install -q pre-commit; .venv/bin/pre-commit run --all-files"
    assert "hello from a hook" in run(script)


def test_git_wherever_the_workspace_lies(run, make_chat, owner, folder, scratch):
    write_files(folder, {"part/kept": ""})
    commit_all(folder)
    git(folder, "worktree", "add", "-q", scratch / "linked")
    for number, place in enumerate([folder, folder / "part", scratch / "linked", scratch / "linked/part"]):
        script = f"""git switch -c work-{number}; echo 1 > new-{number}; git add .; git commit -m Added-{number}
        echo 2 > new-{number}; git stash; git stash pop; git commit -am Changed-{number}"""
        run(script, make_chat(owner, place))
        assert git(folder, "log", "-1", "--format=%s", f"work-{number}") == f"Changed-{number}\n"


def test_ssh_and_gits_ssh_settings(run, scratch, monkeypatch):
    """`ssh -G` reads every settings file and connects to nothing."""
    require_program("ssh")
    (scratch / "ssh_config").write_text("Host forge\n  Port 2222\n")
    monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh -G -F {scratch}/ssh_config forge >&2; false")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    printed = run("ssh -V; ssh -G localhost >/dev/null; git ls-remote forge:shop.git || true")
    assert "OpenSSH" in printed
    assert "port 2222" in printed


@pytest.mark.parametrize("mode", ["workspace-write", "read-only"])
@pytest.mark.parametrize(
    ("command", "tool", "arguments", "answer"),
    [
        ("npx --yes @modelcontextprotocol/server-everything", "echo", {"message": "gooseberry"}, "gooseberry"),
        ("uvx mcp-server-time", "get_current_time", {"timezone": "Europe/Paris"}, "+0"),
    ],
    ids=["npx", "uvx"],
)
def test_an_mcp_server_that_is_fetched_as_it_starts(backend, chat, mode, command, tool, arguments, answer):
    require_program(command.split()[0])
    McpServer.objects.create(name="fetched", target=command, trusted=True)
    chat.set_mode(mode)
    step = chat.call(f"mcp__fetched__{tool}", **arguments)
    assert step.settled, [entry.text for entry in step.turn.entries.filter(type="note")]
    assert answer in step.result
