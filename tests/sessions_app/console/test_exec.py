"""`oda exec`, as a script and as a person runs it."""

import json
import os
import re
import signal
import subprocess
import termios
import time

import pytest

from sessions_app.models import Session, Turn, Workspace
from tests.support.console import PROMPT
from tests.support.git import commit_all, git
from tests.support.server import Server, oda, oda_command, oda_environment
from tests.support.sites import serving

slow = pytest.mark.slow
WAITS = "oda exec -- sh -c 'echo new > made.txt; echo begun; sleep 60'"


def test_a_program_runs_confined_without_a_model_and_the_printed_command_undoes_it(owner, folder, scratch):
    (folder / ".gitignore").write_text("data\n")
    commit_all(folder)
    (folder / "data").write_text("ignored, and the only copy")
    script = f"echo out; echo err >&2; echo more >> README.md; rm data; touch {scratch}/outside; exit 3"

    ran = oda("exec", "--", "sh", "-c", script, cwd=folder)

    assert (ran.returncode, ran.stdout) == (3, "out\n")
    assert not (scratch / "outside").exists()
    assert "Edited 1 file  +1 -0\n  README.md  +1 -0\nA command changed 2 files, including data" in ran.stderr
    step = Turn.objects.get(state="completed").steps.get()
    assert {"out", "err", "[exit code: 3]"} <= set(step.result.split("\n"))
    assert oda(*re.search("To undo: oda (.*)", ran.stderr)[1].split()).returncode == 0
    assert (folder / "README.md").read_text() == "# Sample\n"
    assert (folder / "data").read_text() == "ignored, and the only copy"


@slow
def test_pipes_carry_exact_bytes_and_json_keeps_standard_output_to_itself(owner, folder):
    def run(*arguments):
        command = oda_command("exec", *arguments, "tee", "copy.bin")
        return subprocess.run(command, input=data, cwd=folder, env=oda_environment(), capture_output=True)

    data = bytes(range(256)) * 4000 + b"\r\n\n"

    as_json = run("--json")

    assert as_json.stderr == data
    outcome = json.loads(as_json.stdout)
    assert (outcome["exit_code"], outcome["changes"]["files"][0]["path"]) == (0, "copy.bin")
    assert run("--").stdout == data


@slow
def test_a_secret_reaches_the_terminal_but_not_the_record(owner, folder):
    (folder / ".env").write_text("API_TOKEN=quince-4711-pear-0815\n")

    ran = oda("exec", "cat", ".env", cwd=folder)

    assert "quince-4711" in ran.stdout
    assert "quince-4711" not in Turn.objects.get().steps.get().result


@slow
def test_wrong_calls_leave_no_chat_and_a_missing_program_exits_as_in_a_shell(owner, folder):
    assert oda("exec", cwd=folder).returncode == 2
    assert oda("exec", "--chat", "nothing", "--", "true", cwd=folder).returncode == 2
    assert not Session.objects.exists()
    assert oda("exec", "--", "no-such-program", cwd=folder).returncode == 127


@slow
def test_a_worktree_is_set_up_and_keeps_the_change_until_it_is_applied(owner, folder):
    Workspace.objects.create(owner=owner, path=str(folder), setup_command="echo ready > set-up.log")

    ran = oda("exec", "--worktree", "--", "sh", "-c", "cp set-up.log made.txt", cwd=folder)

    assert not (folder / "made.txt").exists()
    oda(*re.search("your folder: oda (.*)", ran.stderr)[1].split())
    assert (folder / "made.txt").read_text() == "ready\n"
    assert git(folder, "status", "--short").strip() == "?? made.txt"


@slow
def test_it_goes_on_in_a_chat_whose_model_then_hears_of_it(chat, model):
    chat.send("Hello")

    oda("exec", "--chat", chat.id, "--", "echo", "quince")
    chat.send("What now?")

    assert [turn.state for turn in chat.turns] == ["completed"] * 3
    assert "quince" in json.dumps(model.requests[-1])


@slow
def test_the_program_has_the_terminal_its_size_and_ctrl_c(shell):
    script = 'trap "stty size" WINCH; trap "exit 5" INT; echo $TERM $(stty size </dev/tty); while :; do sleep .1; done'
    shell.enter(f"oda exec -- bash -c '{script}'", until="screen-256color 40 200")

    termios.tcsetwinsize(shell.master, (30, 100))
    shell.expect("30 100")
    shell.press("\x03")

    assert "No files changed." in shell.expect(PROMPT)
    assert shell.exit_code() == 5


@slow
def test_ctrl_c_also_ends_a_loop_around_it(shell):
    shell.enter("for n in 1 2; do oda exec -- sh -c 'echo begun; exec sleep 60'; done", until="begun\r")

    shell.press("\x03")

    shell.expect(PROMPT)
    assert Turn.objects.count() == 1


@slow
def test_it_works_in_the_background_and_before_a_reader_that_leaves(shell, folder):
    shell.enter("oda exec -- sh -c 'echo one > a.txt' & wait; echo waited $?", until="waited 0")
    shell.enter("oda exec -- yes | head -1; echo ${PIPESTATUS[0]}", until="(?s)\ny\r.*\n141")

    assert (folder / "a.txt").exists()


@slow
def test_a_long_paste_arrives_whole(shell, folder):
    pasted = "\x1b[200~" + "päste \x03\x1a\r" * 20_000 + "\x1b[201~"
    shell.enter(f"oda exec -- sh -c 'stty raw -echo; echo raw; head -c {len(pasted.encode())} > got'", until="raw\n")

    shell.press(pasted)

    shell.expect(PROMPT)
    assert (folder / "got").read_bytes() == pasted.encode()


@slow
def test_ctrl_z_gives_the_shell_back_and_the_turn_outlasts_its_lease_meanwhile(shell, newest):
    shell.enter("ODA_LEASE_SECONDS=1 oda exec -- sh -c 'echo begun; read word; echo got $word'", until="begun")

    shell.press("\x1a")
    shell.expect(f"Stopped.*\r\n{PROMPT}")
    shell.enter(f"sleep 1.5; oda undo {newest().id}")
    shell.enter("fg", until="oda exec.*\n")
    shell.enter("quince", until="got quince")

    shell.expect(PROMPT)
    assert Turn.objects.get().state == "completed"


@slow
def test_it_outlasts_the_machines_sleep_although_the_server_wakes_first(shell):
    with Server(ODA_LEASE_SECONDS="3") as server:
        shell.enter("ODA_LEASE_SECONDS=3 oda exec -- sh -c 'echo begun; read word'", until="begun\r")
        sleepers = [server.process.pid, int(subprocess.check_output(["pgrep", "-P", str(shell.job())]))]
        for process in sleepers:
            os.kill(process, signal.SIGSTOP)
        time.sleep(4)
        for process in sleepers:
            os.kill(process, signal.SIGCONT)
            time.sleep(0.3)

        shell.enter("quince")

    assert Turn.objects.get().state == "completed"


@slow
@pytest.mark.parametrize("victim", ["program", "oda"])
def test_the_terminal_is_sane_after_a_crash(shell, victim):
    before = termios.tcgetattr(shell.master)
    script = 'stty raw; printf "\\033[?1049h\\033[?25l\\033[?1000hdrawn"; head -c1; kill -9 $$'
    shell.enter(f"oda exec -- sh -c '{script}'", until="hdrawn")

    if victim == "program":
        shell.press("x")
    else:
        children = subprocess.check_output(["pgrep", "-P", str(shell.job())])
        os.kill(int(children), signal.SIGKILL)

    afterwards = shell.expect(PROMPT)
    assert all(mode in afterwards for mode in ("\x1b[?1049l", "\x1b[?25h", "\x1b[?1000l"))
    assert termios.tcgetattr(shell.master) == before
    assert shell.exit_code() == 137


@slow
@pytest.mark.parametrize("ending", ["stop", "narrower mode", signal.SIGHUP, signal.SIGKILL])
def test_whatever_ends_the_program_early_its_changes_get_a_card(shell, newest, ending):
    shell.enter(WAITS, until="begun")

    if ending == "stop":
        newest().post("stop")
    elif ending == "narrower mode":
        newest().set_mode("read-only")
    else:
        os.kill(shell.job(), ending)

    turn = newest().wait()
    assert turn.state == "stopped"
    assert [file.name for file in turn.change_set.card_files()] == ["made.txt"]
    shell.expect(PROMPT)


@slow
def test_a_new_host_is_asked_about_on_the_page_and_the_terminal_signals_it(shell, newest):
    with serving() as site:
        shell.enter(
            f"HOST=localhost:{site.server_port} oda exec -- sh -c 'curl -s $HOST; echo ended $?'", until="Oda asks.*\a"
        )
        newest().answer("allow")

        shell.expect("ended 0")
    shell.expect(PROMPT)
