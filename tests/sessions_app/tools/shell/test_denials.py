"""What real programs print. tests/sessions_app/sandbox/test_asking.py runs some of them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_app.access import Access
from sessions_app.sandbox import Backend
from sessions_app.tools.shell.denials import Denial, DenialWatch

WORKSPACE = Path("/nowhere/ws")
ACCESS = Access(
    "workspace-write",
    WORKSPACE,
    temporary=(),
    writable=(WORKSPACE,),
    trusted=True,
    protected=(WORKSPACE / ".git/config",),
    hidden=(Path("/nowhere/data"),),
)
ERROR_OF = {
    Backend.BUBBLEWRAP: "Read-only file system",
    Backend.LANDLOCK: "Permission denied",
    Backend.SEATBELT: "Operation not permitted",
}
REPORTS = [
    "touch: cannot touch '{path}': {Error}",
    "mkdir: cannot create directory \u2018{path}\u2019: {Error}",
    "bash: line 1: {path}: {Error}",
    "sh: 1: cannot create {path}: {Error}",
    "OSError: [Errno 30] {Error}: '{path}'",
    "OSError: [Errno 30] {Error}: 'draft' -> '{path}'",
    "npm error Error: EROFS: {error}, mkdir '{path}'",
    "go: could not create module cache: mkdir {path}: {error}",
    "error: failed to create directory `{path}`\n\nCaused by:\n  {Error} (os error 30)",
    'error: {Error} (os error 30) at path "{path}"',
    "java.io.FileNotFoundException: {path} ({Error})",
    "Errno::EROFS: {Error} @ rb_sysopen - {path}",
    "\x1b[31merror\x1b[0m: unable to unlink old '{path}': {Error}",
]


def denial_in(*pieces, backend=Backend.BUBBLEWRAP, command="make", code=1, access=ACCESS):
    watch = DenialWatch(access, backend, command, WORKSPACE)
    for piece in pieces:
        watch.add(piece)
    return watch.denial(code)


@pytest.mark.parametrize("backend", list(Backend))
def test_an_error_is_a_denial_only_for_a_path_that_the_rule_denies(backend):
    words = {"Error": ERROR_OF[backend], "error": ERROR_OF[backend].lower()}
    for report in REPORTS:
        outside = denial_in(report.format(path="../out/x", **words), backend=backend, code=0)
        assert outside == Denial(Path("/nowhere/out/x")), report
        assert denial_in(report.format(path="in/x", **words), backend=backend) is None, report


@pytest.mark.parametrize("backend", list(Backend))
def test_words_that_only_look_like_a_denial_are_none_even_under_read_only(backend):
    read_only = Access("read-only", WORKSPACE, temporary=(), writable=(), trusted=True)
    for line in [
        "expected Permission denied, got 200",
        "AssertionError: expected 'Permission denied', got 200",
        "git@example.com: Permission denied (publickey).",
        "bash: line 1: kill: (1) - Operation not permitted",
        "E   django.core.exceptions.PermissionDenied: Permission denied",
        "FAILED tests/test_views.py::test_guest - AssertionError: Permission denied",
    ]:
        assert denial_in(line, backend=backend, access=read_only) is None, line


def test_a_log_that_is_shown_is_no_denial():
    line = "touch: cannot touch '/etc/x': Read-only file system"
    assert denial_in(line, command="make")
    assert denial_in(line, command="cat build.log | tail -5") is None


def test_a_relative_path_starts_where_the_command_went():
    line = "touch: cannot touch 'x': Read-only file system"
    assert denial_in(line, command="cd ../out && touch x").path == Path("/nowhere/out/x")


def test_a_file_that_is_not_executable_is_no_denial(scratch):
    (scratch / "script").touch()
    line = f"bash: line 1: {scratch}/script: Permission denied"
    assert denial_in(line, backend=Backend.LANDLOCK, code=1)
    assert denial_in(line, backend=Backend.LANDLOCK, code=126) is None


@given(st.integers(0, 70))
def test_a_denial_is_found_wherever_the_output_was_split(cut):
    line = "\ntouch: cannot touch '/nowhere/out': Read-only file system\n"
    assert denial_in("x" * 5000 + line[:cut], line[cut:] + "y" * 5000, "z" * 5000).path == Path("/nowhere/out")


def test_many_errors_inside_the_workspace_add_up_to_no_denial():
    lines = [f"open /nowhere/ws/{'a/' * number}file: permission denied\n" for number in range(40)]
    assert denial_in("".join(lines), backend=Backend.LANDLOCK) is None
