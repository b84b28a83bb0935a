"""What `oda` says before it carries anything out."""

import re
import shlex
import subprocess
import sys
from argparse import SUPPRESS
from pathlib import Path

import pytest
from django.core.management import BaseCommand, get_commands, load_command_class

from oda_site import cli, usage
from sessions_app import start_environment
from sessions_app.management import arguments, catalog
from sessions_app.models import Mode, schedule
from tests.support.server import MANAGE, oda, oda_environment


@pytest.fixture
def call(monkeypatch, capsys):
    """Returns the exit code, output and errors of the installed program, for a call that it answers by itself."""
    monkeypatch.setattr(start_environment, "_noted", {})

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["oda", *words])
        code = 0
        try:
            cli.main()
        except SystemExit as ending:
            code = ending.code
        return code, *capsys.readouterr()

    return call


def with_subcommands(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action.choices, dict):
            yield from action.choices.values()


def test_the_help_lists_each_of_odas_commands_and_no_other(call):
    own = {name: app for name, app in get_commands().items() if app in ("oda_site", "sessions_app")}
    code, printed, _ = call("--help")
    assert (code, printed) == call("help")[:2]
    assert set(re.findall(r"^  (\w+)  +\S", printed, re.MULTILINE)) == set(own)
    for name, app in own.items():
        assert type(load_command_class(app, name)).add_arguments is BaseCommand.add_arguments, "use arguments.py"


@pytest.mark.parametrize("command", catalog.BY_NAME.values(), ids=list(catalog.BY_NAME))
def test_a_commands_help_describes_each_flag_and_has_examples_that_parse(call, command):
    code, printed, _ = call("help", command.name)
    assert (code, command.summary in printed) == (0, True)
    assert not re.search("--settings|--pythonpath|--traceback|--verbosity|color|" + SUPPRESS, printed)
    parser = command.parser(usage.Parser)
    assert all(action.help for each in with_subcommands(parser) for action in each._actions)
    assert command.examples
    for example in command.examples:
        parser.parse_args(shlex.split(re.split(" [|<>] ", example)[0])[2:])


def test_the_flags_offer_the_modes_that_there_are():
    assert (list(arguments.MODES), arguments.SCHEDULE_MODES) == (Mode.values, schedule.MODES)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["rewnd"], "Oda has no command 'rewnd'.\nDid you mean: oda rewind\n"),
        (["flush"], "Oda has no command 'flush'.\n"),
        (["run"], "The following arguments are required: PROMPT. See: oda run --help"),
        (["schedule", "add", "* * * * *"], "The following arguments are required: PROMPT. See: oda schedule add"),
    ],
)
def test_a_wrong_call_gives_its_cause_and_where_to_look(call, words, said):
    code, printed, errors = call(*words)
    assert (code, printed, errors[: len(said)]) == (2, "", said)


def test_djangos_commands_that_the_docs_name_work_under_oda():
    pages = [path.read_text() for path in Path(MANAGE.parent, "docs").rglob("*") if path.suffix in (".md", ".service")]
    named = set(re.findall(r"\boda (\w+)", " ".join(pages))) & set(get_commands())
    assert named - set(catalog.BY_NAME) == cli.FROM_DJANGO


@pytest.mark.slow
@pytest.mark.parametrize("words", [["--help"], ["--version"], ["run", "--help"]], ids=" ".join)
def test_help_and_version_load_no_django_and_make_no_data_folder(scratch, words):
    command = [sys.executable, "-X", "importtime", MANAGE, *words]
    done = subprocess.run(command, env=oda_environment(ODA_DATA_DIR=f"{scratch}/data"), capture_output=True, text=True)
    assert (done.returncode, "django" in done.stderr, list(scratch.iterdir())) == (0, False, [])
    assert re.search(r"usage: oda|^oda \d+\.\d+", done.stdout)


@pytest.mark.slow
def test_an_error_is_printed_without_the_name_of_its_class(owner):
    assert oda("diff", "nonsense").stderr.startswith('There is no chat "nonsense".')
    assert oda("changepassword", "nobody").stderr == "user 'nobody' does not exist\n"
