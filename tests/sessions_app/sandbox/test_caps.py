"""Each command here is small and ends by itself, so a cap that fails harms nothing."""

import shutil

import pytest

from sessions_app import sandbox
from sessions_app.models import Job
from sessions_app.pages import outcomes
from tests.support.programs import cannot_run
from tests.support.waiting import eventually

HOLD_40_MIB = 'x=$(head -c 40M /dev/zero | tr "\\0" a); sleep 20; :'
FOR_MEMORY = "Error: the command was stopped for using more than 100 MiB of memory."
FOR_FILES = "commands cannot write a file past 1 MiB."


@pytest.fixture(autouse=True)
def small_caps(settings):
    if sandbox.describe() != "bubblewrap":
        cannot_run("bubblewrap does not work on this machine")
    settings.ODA_COMMAND_MEMORY_MIB = 100
    settings.ODA_COMMAND_PROCESSES = 40
    settings.ODA_COMMAND_FILE_MIB = 1


@pytest.fixture
def ordinary(make_chat, outsider, folder):
    return make_chat(outsider, folder)


@pytest.mark.slow
def test_the_memory_of_all_of_a_commands_processes_counts_and_the_row_gives_the_cause(ordinary):
    step = ordinary.call("bash", command=f"for n in 1 2 3 4; do ({HOLD_40_MIB}) & done; wait")
    assert FOR_MEMORY in step.result
    assert step.result.endswith("[exit code: 137]")
    assert FOR_MEMORY in ordinary.page()


def test_files_in_shared_memory_count_as_memory(shell, outsider):
    code, output = shell("for n in {1..120}; do head -c 1M /dev/zero > /dev/shm/$n; done; sleep 20", user=outsider)
    assert (code, FOR_MEMORY in output) == (137, True)


@pytest.mark.slow
def test_memory_that_forked_processes_share_counts_once(shell, outsider):
    script = 'x=$(head -c 16M /dev/zero | tr "\\0" a); for n in {1..10}; do (sleep 1; :) & done; wait; echo done'
    assert shell(script, user=outsider) == (0, "done\n")


def test_too_many_processes_are_stopped_and_the_kernel_backs_that_up(shell, outsider):
    code, output = shell("ulimit -Hu; for n in {1..50}; do sleep 20 & done; wait", user=outsider)
    assert (code, output.split()[0]) == (137, "80")
    assert "stopped for running more than 40 processes and threads" in output


@pytest.mark.parametrize("start", ["", "trap '' XFSZ;"], ids=["by the signal", "by the error"])
def test_a_file_stops_growing_at_the_cap_and_the_row_gives_the_cause(ordinary, folder, start):
    step = ordinary.call("bash", command=f"{start} head -c 2M /dev/zero > big")
    assert (folder / "big").stat().st_size == 1024 * 1024
    assert FOR_FILES in step.result
    assert FOR_FILES in ordinary.page()


@pytest.mark.parametrize(
    ("command", "cause"),
    [("head -c 2M /dev/zero > big", FOR_FILES), ("for n in {1..50}; do sleep 20 & done; wait", "40 processes")],
)
def test_a_background_job_is_capped_too(ordinary, command, cause):
    ordinary.call("bash", command=command, run_in_background=True)
    job = eventually(Job.objects.exclude(state=Job.State.RUNNING).first)
    assert cause in outcomes.of_job(job).cause


@pytest.mark.slow
def test_a_trusted_account_and_a_cap_of_zero_are_not_held(shell, outsider, settings):
    script = "head -c 2M /dev/zero > big && for n in {1..50}; do sleep 0.6 & done; wait; wc -c < big"
    assert shell(script) == (0, "2097152\n")
    settings.ODA_COMMAND_PROCESSES = settings.ODA_COMMAND_FILE_MIB = 0
    assert shell(script, user=outsider) == (0, "2097152\n")


@pytest.mark.slow
def test_address_space_that_is_only_reserved_does_not_count(shell, outsider):
    if not shutil.which("python3", path="/usr/bin"):
        cannot_run("the system has no Python")
    script = "import mmap, time; reserved = mmap.mmap(-1, 2**30, mmap.MAP_PRIVATE); time.sleep(0.8)"
    assert shell(f"/usr/bin/python3 -c '{script}'", user=outsider) == (0, "")
