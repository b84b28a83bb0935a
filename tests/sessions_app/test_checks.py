from sessions_app import checks
from tests.support.committing import add_program


def test_a_git_that_is_too_old_is_named(scratch, monkeypatch):
    assert checks.check_git() == []
    add_program(scratch / "git", "echo git version 2.25.1")
    monkeypatch.setenv("PATH", str(scratch))
    (warning,) = checks.check_git()
    assert (warning.msg[:29], warning.hint) == ("git version 2.25.1 is too old", "Install git 2.34 or newer.")
