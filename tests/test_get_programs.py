""".ci/get-programs, with stand-ins for the system's programs and a folder in place of its root."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.files import put

SCRIPT = Path(__file__).parents[1] / ".ci/get-programs"
APT_GET = """
case "$*" in
  update*) ;;
  *--simulate*) printf "$PLAN" ;;
  *)
    echo "apt-get $*" >> log
    usr/sbin/policy-rc.d nginx start; echo "policy: $?" >> log
    touch etc/init.d/nginx
    eval "$ENDING" ;;
esac
"""
STAND_INS = {"apt-get": APT_GET, "sudo": 'shift; exec "$@"', "update-rc.d": 'echo "update-rc.d $*" >> log'}


@pytest.fixture
def get_programs(scratch):
    for name, script in STAND_INS.items():
        put(scratch / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    put(scratch / "etc/init.d/redis-server")
    (scratch / "usr/sbin").mkdir(parents=True)

    def run(*packages, plan="Inst absent (2.0)\nInst libc6 [1.0] (1.1)\n", ending="exit 0"):
        environment = {"PATH": f"{scratch}/bin:{os.defpath}", "DPKG_ROOT": scratch, "PLAN": plan, "ENDING": ending}
        return subprocess.run(["bash", SCRIPT, *packages], cwd=scratch, env=environment, capture_output=True, text=True)

    return run


def test_it_names_what_it_installs_and_leaves_no_service_to_start(get_programs, scratch):
    assert get_programs("sh", "absent").stdout.splitlines() == [
        "The tests need absent. Installing with apt-get: absent",
        "These must be upgraded for that: libc6",
    ]
    assert (scratch / "log").read_text().splitlines() == [
        "apt-get install -y -qq --no-install-recommends --no-upgrade --no-remove absent",
        "policy: 101",
        "update-rc.d nginx disable",
    ]
    assert not list((scratch / "usr/sbin").iterdir())


@pytest.mark.parametrize("ending", ["exit 0", "exit 100", "kill -TERM $PPID"])
def test_the_machines_own_policy_comes_back_however_the_installation_ends(get_programs, scratch, ending):
    policy = put(scratch / "usr/sbin/policy-rc.d", "#!/bin/sh\nexit 0\n")
    get_programs("absent", ending=ending)
    assert "policy: 101" in (scratch / "log").read_text()
    assert list(policy.parent.iterdir()) == [policy]
    assert policy.read_text() == "#!/bin/sh\nexit 0\n"


def test_it_installs_nothing_that_would_change_the_init_system(get_programs, scratch):
    assert "would install or upgrade systemd." in get_programs("absent", plan="Inst systemd [1] (2)\n").stderr
    assert not (scratch / "log").exists()
