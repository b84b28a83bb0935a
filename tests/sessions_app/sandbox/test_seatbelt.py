"""The profile's making and the fall-back. Seatbelt itself runs only on macOS, and no test runs it."""

from dataclasses import replace

import pytest

from review_app.access import Route
from sessions_app import sandbox
from sessions_app.sandbox import seatbelt


def rules_of(plan):
    """The profile's lines, with each parameter's path in its place."""
    profile = plan.argv[2]
    for definition in plan.argv[3 : plan.argv.index("--")]:
        name, _, path = definition.removeprefix("-D").partition("=")
        profile = profile.replace(f'(param "{name}")', path)
    return profile.splitlines()


def test_the_profile_denies_after_it_allows(access_of, owner, folder, settings):
    plan = seatbelt.confine(access_of(owner, folder), ["make", "test"])
    rules = rules_of(plan)
    in_order = [
        "(deny default)",
        f"(allow file-write* (subpath {folder}))",
        f"(deny file-write* (subpath {folder}/.git/hooks))",
        f"(deny file-write-unlink (literal {folder}/.git))",
        f"(deny file-read* file-write* (subpath {settings.ODA_DATA_DIR}))",
        "(deny lsopen)",
        "(deny appleevent-send)",
    ]
    assert [rule for rule in rules if rule in in_order] == in_order
    assert not [rule for rule in rules if rule.startswith("(allow") and "launchservices" in rule]
    assert plan.argv[-3:] == ["--", "make", "test"]


def test_the_profile_allows_terminals_and_loopback_alone_and_hides_keys(access_of, owner, folder, home):
    (home / ".netrc").touch()
    access = access_of(owner, folder)
    rules = rules_of(seatbelt.confine(replace(access, route=Route(8000)), ["true"]))
    assert [rule for rule in rules if "remote ip" in rule] == ['(allow network-outbound (remote ip "localhost:*"))']
    assert f"(deny file-read* file-write* (subpath {home}/.netrc))" in rules
    assert [rule for rule in rules if "/dev/ttys" in rule]
    assert not [rule for rule in rules_of(seatbelt.confine(access, ["true"])) if "network" in rule]


def test_read_only_allows_no_folder(access_of, owner, folder):
    rules = rules_of(seatbelt.confine(access_of(owner, folder, "read-only"), ["true"]))
    assert not [rule for rule in rules if rule.startswith("(allow file-write* (subpath")]


def test_a_folders_name_never_becomes_part_of_the_profile(access_of, owner, scratch):
    odd = scratch / 'odd")) (allow default'
    odd.mkdir()
    profile = seatbelt.confine(access_of(owner, odd), ["true"]).argv[2]
    assert "odd" not in profile
    assert profile.count("(") == profile.count(")")


@pytest.mark.parametrize(
    "program", ["exit 65", 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'], ids=["fails", "confines nothing"]
)
def test_a_seatbelt_that_does_not_prove_itself_is_not_used(program, broken_bubblewrap, shell, scratch, monkeypatch):
    stand_in = scratch / "sandbox-exec"
    stand_in.write_text(f"#!/bin/sh\ntouch {scratch}/tried\n{program}\n")
    stand_in.chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(stand_in))
    monkeypatch.setattr("sessions_app.sandbox.backends.landlock_abi", lambda: 0)
    with pytest.raises(sandbox.NoSandbox):
        shell("true")
    assert (scratch / "tried").exists()
