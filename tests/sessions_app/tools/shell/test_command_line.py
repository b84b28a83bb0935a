import pytest

from sessions_app.tools.shell.command_line import program_and_subcommand, simple_commands


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("git commit -m 'a; b && c'", ["git commit"]),
        ("cd app && npm test 2>&1 | tail -5\nls >/dev/null", ["cd app", "npm test", "tail -5", "ls"]),
        ("git -C other push", ["git -C other push"]),
        ('python -c "print(1)"', ["python -c 'print(1)'"]),
        ("/usr/bin/env make install", ["/usr/bin/env make install"]),
    ],
)
def test_each_part_is_named_by_its_program_and_subcommand(line, names):
    assert [program_and_subcommand(words) for words in simple_commands(line)] == names


@pytest.mark.parametrize(
    "line",
    [
        "git log $(date)",
        'git log "`date`"',
        "git log > notes",
        "git log >/dev/null.txt",
        "git log <(date)",
        "git log & date",
        "git log \\; date",
        "git log # '\ndate #'",
        "PAGER=less git log",
        "for name in a; do date; done",
        "git log 'unclosed",
    ],
)
def test_a_line_that_only_a_shell_can_read_has_no_parts(line):
    assert simple_commands(line) == []
