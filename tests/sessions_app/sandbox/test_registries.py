"""Package registries are learned from the real package managers, with the person's settings pointing at stand-ins."""

import json
import sys
from dataclasses import replace

import pytest

from sessions_app.models.hosts import Host
from sessions_app.sandbox import package_managers
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.package_managers import MANAGERS
from tests.support import sites
from tests.support.programs import require_program

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bubblewrap")]
PIP, NPM, *_ = MANAGERS


def only(monkeypatch, manager):
    monkeypatch.setattr(package_managers, "MANAGERS", (manager,))


def listed_for(chat, *names):
    hosts = HostList.of(chat.session)
    return [name for name in names if hosts.entry_for(Host(name, 80))]


def test_pips_index_and_its_download_hosts_are_learned(chat, home, internet, monkeypatch):
    only(monkeypatch, replace(PIP, questions=PIP.questions[:2]))
    (home / ".config/pip").mkdir(parents=True)
    (home / ".config/pip/pip.conf").write_text(
        "[global]\r\nindex-url = http://me:a-long-index-password@index.test/simple\r\n# index-url = http://old.test/\r\n"
        "extra-index-url =\r\n    http://extra.test/simple\r\n    http://more.test/simple\r\n"
    )
    internet.pages["/simple/pip/"] = (200, {}, b'<a href="http://files.test/pip-1.whl#sha256=0">pip</a>')
    internet.pages["/pip-1.whl"] = (302, {"Location": "http://bucket.test/signed"}, b"")
    wanted = ["index.test", "extra.test", "more.test", "files.test", "bucket.test"]
    assert listed_for(chat, *wanted, "old.test", "evil.test") == wanted


def test_a_workspaces_own_settings_and_programs_name_no_registry(chat, home, folder, internet, monkeypatch):
    require_program("npm")
    only(monkeypatch, NPM)
    (home / ".npmrc").write_text("registry=http://npm.test/\n@shop:registry=http://scoped.test/\n")
    (folder / ".npmrc").write_text("registry=http://evil.test/\n")
    (folder / "npm").write_text("#!/bin/sh\necho registry http://planted.test/\n")
    (folder / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.delenv("COREPACK_NPM_REGISTRY", raising=False)
    monkeypatch.chdir(folder)
    internet.pages["/semver/latest"] = (200, {}, json.dumps({"dist": {"tarball": "http://tar.test/a.tgz"}}).encode())
    wanted = ["npm.test", "scoped.test", "tar.test"]
    assert listed_for(chat, *wanted, "evil.test", "planted.test") == wanted


def test_a_proxy_in_the_persons_settings_is_used_and_does_not_get_past_the_list(chat, home, monkeypatch):
    only(monkeypatch, replace(PIP, questions=()))
    sites.made_up_names(monkeypatch)
    with sites.serving() as company:
        (home / ".config/pip").mkdir(parents=True)
        proxy = f"proxy = http://127.0.0.1:{company.port}"
        (home / ".config/pip/pip.conf").write_text(f"[global]\n{proxy}\nindex-url = http://index.test/simple\n")
        (home / ".gitconfig").write_text(f"[http]\n{proxy}\n")
        pip = f"{sys.executable} -m pip download --retries 0 --trusted-host index.test no-such-package"
        step = chat.call_unattended("bash", command=f"{pip}; git ls-remote http://evil.test/shop.git")
    assert (step.hosts.reached, step.hosts.refused) == (["index.test"], ["evil.test"])
    assert "http://index.test/simple/no-such-package/" in [path for _, path, *_ in company.seen]
