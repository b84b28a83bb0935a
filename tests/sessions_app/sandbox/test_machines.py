"""Machines as people have them, and what happens where the sandbox cannot prove everything."""

import os
import shutil
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command
from django.test import override_settings

from sessions_app import sandbox
from sessions_app.actions.setup import workspace_settings
from sessions_app.models import Approval
from sessions_app.sandbox import caches
from tests.support.git import git
from tests.support.programs import cannot_run
from tests.support.waiting import eventually

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can set this up")


@pytest.fixture
def landlock(broken_bubblewrap):
    if sandbox.describe() != "landlock":
        cannot_run("landlock does not work on this machine")


@override_settings(ODA_MODEL="")  # Asking it would use a connection of the turns' event loop.
def check():
    printed = StringIO()
    call_command("check", "--tag", "oda", stdout=printed, stderr=printed)
    return printed.getvalue()


def test_check_says_what_the_trial_proved(backend, db):
    printed = check()
    assert f"sandbox: {backend}" in printed.lower()
    assert "Proved: Keys and sign-ins are hidden" in printed
    assert printed.count("Not proved") == {"bubblewrap": 0, "landlock": 3}[backend]


@pytest.mark.slow
def test_a_bubblewrap_that_apparmor_blocks_is_named_with_its_fix(broken_bubblewrap, scratch, chat):
    program = scratch / "bin/bwrap"
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    for text in (check(), chat.page()):
        assert "bwrap: setting up uid map: Permission denied" in text
        assert "sudo apparmor_parser -r /etc/apparmor.d/oda-bwrap" in text
        assert str(program) in text


@pytest.mark.slow
def test_what_is_not_proved_is_asked_once_in_a_workspace(landlock, chat, make_chat, owner, folder, internet):
    assert "--accept-sandbox" in chat.call_unattended("bash", command="touch ran").result
    assert not (folder / "ran").exists()
    chat.begin_call("bash", command="touch ran")
    assert "reach any host and reach this machine's services" in chat.approval().question
    chat.answer("allow")
    assert chat.end_call().settled
    # Programs that obey the proxy's variables are still kept to the list.
    assert "shop.test was refused" in make_chat(owner, folder).call_unattended("bash", command="curl shop.test").result
    assert Approval.objects.count() == 1


@pytest.mark.slow
def test_an_open_network_needs_no_proof(landlock, chat):
    workspace_settings.open_network(chat.session.workspace, True)
    assert chat.call_unattended("bash", command="true").settled


@pytest.mark.slow
def test_a_bubblewrap_whose_network_cannot_be_joined_still_confines_and_says_so(
    bubblewrap, scratch, monkeypatch, shell
):
    monkeypatch.setenv("PATH", str(scratch), prepend=":")  # So that the trial is run again.
    monkeypatch.setattr("sessions_app.sandbox.namespace.Namespace.to_join", (("/dev/null", 0),))
    assert (sandbox.describe(), sandbox.in_use().has_own_networks) == ("bubblewrap", False)
    assert "Not proved: This machine's ports" in check()
    assert "Proved: Keys and sign-ins are hidden" in check()
    assert shell("touch ../outside")[0] == 1


@pytest.mark.slow
def test_nothing_is_left_where_a_service_removes_its_socket_as_a_command_starts(
    bubblewrap, shell, folder, scratch, monkeypatch
):
    path, starting, program = folder / "service", scratch / "starting", scratch / "bwrap"
    wait = f"while [ -e {path} ]; do touch {starting}; sleep 0.01; done"
    program.write_text(f'#!/bin/sh\n{wait}\nexec {shutil.which("bwrap")} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(scratch), prepend=":")
    assert sandbox.describe() == "bubblewrap"
    with socket.socket(socket.AF_UNIX) as service, ThreadPoolExecutor() as pool:
        service.bind(str(path))
        pool.submit(lambda: eventually(starting.exists) and path.unlink())
        assert shell("true") == (0, "")
    assert not path.exists()


def test_a_program_on_a_path_under_run_is_the_persons(bubblewrap, shell, scratch, monkeypatch):
    """As fnm sets it up: a link under /run to a Node whose `npm` is a relative link."""
    runtime_folder = os.environ.get("XDG_RUNTIME_DIR", "/run")
    if not (runtime_folder.startswith("/run") and os.access(runtime_folder, os.W_OK)):
        pytest.skip("No folder under /run is this user's")
    for name in ("bin", "lib"):
        (scratch / "node" / name).mkdir(parents=True)
    (scratch / "node/lib/cli").write_text("#!/bin/sh\necho mine\n")
    (scratch / "node/lib/cli").chmod(0o755)
    (scratch / "node/bin/npm").symlink_to("../lib/cli")
    with tempfile.TemporaryDirectory(dir=runtime_folder) as shells:
        Path(shells, "1234").symlink_to(scratch / "node")
        Path(shells, "beside").touch()
        monkeypatch.setenv("PATH", f"{shells}/1234/bin", prepend=":")
        assert shell(f"npm; ls {shells}") == (0, "mine\n1234\n")


@needs_root
@pytest.mark.slow
def test_root_writes_in_another_users_folder_and_files_keep_their_owner(backend, chat, folder, home, settings):
    (home / ".gitconfig").write_text("[user]\nname = Root\nemail = root@example.com\n")
    (home / ".netrc").write_text("gooseberry")
    for path in [folder, *folder.rglob("*")]:
        shutil.chown(path, 1000, 1000)
    script = (
        "sed -i s/Sample/Mine/ README.md && mkdir new && touch new/a $XDG_CACHE_HOME/a && git add . && git commit -qm A"
    )
    assert chat.call("bash", command=script).result == "(no output)"
    chat.write("docs/new.md", "new")
    assert {path.lstat().st_uid for path in folder.rglob("*")} == {1000}
    assert git(folder, "-c", "safe.directory=*", "rev-list", "--count", "HEAD") == "2\n"
    closed = f"cd; cat .net* {settings.ODA_DATA_DIR}/secret-key; touch made; true"
    result = chat.call_unattended("bash", command=f"echo '{closed}' > try; sh try").result
    assert ("gooseberry" in result, settings.SECRET_KEY in result, (home / "made").exists()) == (False, False, False)


def test_on_macos_caches_are_led_away_from_the_library(access_of, owner, folder, home, monkeypatch):
    (home / "Library/Caches/ms-playwright/chromium-1").mkdir(parents=True)
    access = access_of(owner, folder)
    monkeypatch.setattr(caches.sys, "platform", "darwin")
    variables = caches.prepare(access, {"HOME": str(home)})
    assert variables["npm_config_devdir"] == f"{access.cache}/node-gyp"
    assert Path(variables["PLAYWRIGHT_BROWSERS_PATH"], "chromium-1").is_symlink()


def test_each_workspace_has_its_own_cache(backend, shell, scratch):
    (scratch / "other").mkdir()
    cache = shell("echo -n $XDG_CACHE_HOME")[1]
    assert shell(f"touch {cache}/planted", workspace=scratch / "other")[0] == 1
