import shutil

import pytest


@pytest.fixture
def home(scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch / "home"))
    for name in ("XDG_CACHE_HOME", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in (".cache/ms-playwright/chromium-1/chrome", ".cache/huggingface/hub/old/weights", ".cargo/config.toml"):
        (scratch / "home" / name).parent.mkdir(parents=True)
        (scratch / "home" / name).write_text("mine ")
    (scratch / "home/.cache/pip/http").mkdir(parents=True)
    return scratch / "home"


@pytest.fixture(autouse=True)
def own_workspaces_folder(settings, scratch):
    settings.ODA_WORKSPACES_DIR = scratch / "homes"


def test_downloads_stay_readable_and_the_persons_caches_are_never_written(backend, shell, home):
    before = sorted(home.rglob("*"))
    script = """cd $XDG_CACHE_HOME
    mkdir -p ms-playwright/chromium-2 huggingface/hub/new $PIP_CACHE_DIR/http/new $npm_config_cache $CARGO_HOME/registry
    { echo changed > ms-playwright/chromium-1/chrome; touch ~/.cache/new; } 2>/dev/null
    cat ms-playwright/chromium-1/chrome huggingface/hub/old/weights $CARGO_HOME/config.toml"""
    assert shell(script) == (0, "mine mine mine ")
    assert sorted(home.rglob("*")) == before


def test_a_link_left_in_the_cache_does_not_lead_oda_elsewhere(shell, home, scratch):
    (scratch / "elsewhere").mkdir()
    assert shell(f"cd $XDG_CACHE_HOME; rm -r ms-playwright; ln -s {scratch}/elsewhere ms-playwright") == (0, "")
    shell("true")
    assert not list((scratch / "elsewhere").iterdir())


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_each_account_has_its_own(backend, shell, home, outsider):
    assert shell("touch $XDG_CACHE_HOME/owners") == (0, "")
    assert shell("cd $XDG_CACHE_HOME; touch theirs; ls", user=outsider) == (0, "theirs\n")


def test_a_download_that_the_person_deleted_can_be_made_again(shell, home):
    shell("true")
    shutil.rmtree(home / ".cache/ms-playwright")
    assert shell("mkdir $XDG_CACHE_HOME/ms-playwright/chromium-1") == (0, "")
