import asyncio
import fcntl
import subprocess
import sys

import pytest

from review_app.errors import Refusal
from sessions_app import sandbox
from sessions_app.sandbox.git import git_under
from tests.support.git import git
from tests.support.waiting import eventually

# The lock is held for as long as the grandchild lives, in whatever PID namespace that is.
STUBBORN = """(setsid flock lock bash -c 'trap "" TERM; while :; do echo x >> log; sleep 0.01; done' &)
until [ -s log ]; do sleep 0.01; done; echo started"""


def grandchild_is_dead(folder):
    with (folder / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.mark.parametrize("mode", ["workspace-write", "danger-full-access"])
def test_cancelling_kills_a_grandchild_that_ignores_term(backend, access_of, owner, folder, mode):
    async def start_and_cancel(access):
        command = await sandbox.prepare(access, ["bash", "-c", f"{STUBBORN}; sleep 600"])
        started = asyncio.Event()
        task = asyncio.create_task(command.stream(lambda text: started.set()))
        await started.wait()
        assert not grandchild_is_dead(folder)
        task.cancel()
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert grandchild_is_dead(folder)

    asyncio.run(start_and_cancel(access_of(owner, folder, mode)))


def test_nothing_outlives_a_command_that_ends_by_itself(backend, shell, folder):
    assert shell(STUBBORN) == (0, "started\n")
    assert grandchild_is_dead(folder)


@pytest.mark.slow
def test_children_die_when_oda_is_killed(backend, folder):
    oda = f"""
import asyncio, django, pathlib
django.setup()
from review_app.access import Access
from sessions_app import sandbox
sandbox.process.GRACE_SECONDS = 0.2
folder = pathlib.Path({str(folder)!r})
access = Access("workspace-write", folder, (folder,), (folder,), trusted=True)
command = asyncio.run(sandbox.prepare(access, ["bash", "-c", {STUBBORN + "; sleep 600"!r}]))
asyncio.run(command.stream(lambda printed: None))
"""
    with subprocess.Popen([sys.executable, "-c", oda]) as process:
        try:
            eventually((folder / "log").exists)
            assert not grandchild_is_dead(folder)
        finally:
            process.kill()
    eventually(lambda: grandchild_is_dead(folder))


def test_nothing_waits_for_a_person(backend, shell, folder):
    git(folder, "commit", "-q", "--allow-empty", "-F", "-", stdin=b"line\n" * 500)
    assert shell("cat") == (0, "")
    assert shell("git -p log")[1].count("line") == 500
    assert "empty commit message" in shell("git -c user.name=A -c user.email=a@example.com commit --allow-empty")[1]
    assert shell("read < /dev/tty")[0] == 1


def test_a_character_split_across_writes_is_whole(shell):
    assert shell(r"printf '\xe2\x82'; sleep 0.1; printf '\xac \xff'") == (0, "€ \ufffd")


def test_exit_codes_and_signals_are_reported_as_a_shell_would(backend, shell):
    assert shell("exit 7")[0] == 7
    assert shell("kill -9 $$")[0] == 137
    assert shell("yes | head -1") == (0, "y\n")


def test_a_command_past_its_time_is_refused(access_of, owner, folder):
    with pytest.raises(Refusal, match=r"Git did not finish within 0\.1 seconds"):
        git_under(access_of(owner, folder)).program(["sleep", "600"], seconds=0.1)


def test_a_commit_that_is_ended_in_a_hook_leaves_no_lock(backend, access_of, owner, folder, monkeypatch):
    monkeypatch.setattr("sessions_app.sandbox.process.GRACE_SECONDS", 30)
    hook = folder / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/bash\ntrap 'sleep 0.1; touch tidied; exit' TERM\n(echo waiting; exec sleep 600) & wait\n")
    hook.chmod(0o755)
    script = "date > README.md; git -c user.name=A -c user.email=a@example.com commit -am Slow; true"

    async def end_in_the_hook(access):
        command = await sandbox.prepare(access, ["bash", "-c", script])
        in_hook = asyncio.Event()
        task = asyncio.create_task(command.stream(lambda text: in_hook.set()))
        await in_hook.wait()
        assert (folder / ".git/index.lock").exists()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(end_in_the_hook(access_of(owner, folder)))
    assert (folder / "tidied").exists()
    assert not (folder / ".git/index.lock").exists()
