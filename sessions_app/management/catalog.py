"""Oda's own commands, as its help lists them. Each is carried out by the Django command of its name."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import Any, TypeVar

from sessions_app.management import arguments

Parser = TypeVar("Parser", bound=ArgumentParser)
WITH_VALUES = ("--workspace", "--chat", "--mode")


class Command:
    def __init__(self, name: str, summary: str, add_arguments: Callable[[Any], None], *examples: str) -> None:
        """Each example is what follows `oda NAME`."""
        self.name = name
        self.summary = summary
        self.add_arguments = add_arguments
        self.examples = [f"oda {name} {example}".rstrip() for example in examples]

    @property
    def takes_console(self) -> bool:
        return self.add_arguments in (arguments.agent, arguments.execute)

    def parser(self, parser_class: type[Parser]) -> Parser:
        parser = parser_class(
            prog=f"oda {self.name}",
            description=f"{self.summary}.",
            epilog="\n  ".join(["examples:", *self.examples]),
            formatter_class=RawDescriptionHelpFormatter,
        )
        self.add_arguments(parser)
        return parser

    def separated(self, words: list[str]) -> list[str]:
        """Puts `--` before a program's own words, which begin at the first that is no option of Oda's."""
        own = [*WITH_VALUES, "--worktree", "--help", "-h"]
        if self.name == "exec":
            own.append("--json")
        end = 0
        while end < len(words) and words[end].partition("=")[0] in own:
            end += 2 if words[end] in WITH_VALUES else 1
        if not self.takes_console or words[end : end + 1] in ([], ["--"]):
            return words
        return [*words[:end], "--", *words[end:]]


def _agent(name: str, program: str) -> Command:
    return Command(name, f"Run {program} here, with each prompt as a turn", arguments.agent, "", "--worktree")


GROUPS = {
    "Chats": [
        Command("serve", "Serve the pages, and print a link that signs you in", arguments.serve, "~/code/shop"),
        Command(
            "run",
            "Run one turn in this terminal",
            arguments.run,
            '"Fix the failing test"',
            '"Now add a test for it" --continue',
            '"Review this" --mode read-only < change.patch',
            '"Speed up the import" --attempts 3 --max-cost 2',
        ),
        Command("list", "List the latest chats, with their ids", arguments.list_chats, "", "--workspace . --json"),
        Command("open", "Open a chat in the browser", arguments.open_chat, "", "3f2a"),
        Command("export", "Print a chat as Markdown or JSON", arguments.export, "3f2a > chat.md"),
    ],
    "Other programs, in the sandbox and with undo": [
        Command("exec", "Run any program as a turn, with no model", arguments.execute, "-- make format"),
        _agent("claude", "Claude Code"),
        _agent("codex", "Codex"),
        _agent("gemini", "Gemini CLI"),
        _agent("opencode", "opencode"),
    ],
    "Review and undo": [
        Command("diff", "Print a chat's changes as a patch", arguments.diff, "3f2a", "3f2a 2 | git apply --reverse"),
        Command("rewind", "Go back to just before a turn, in a new version", arguments.rewind, "3f2a 2 --restore"),
        Command("use", "Switch to a version, with the files as it left them", arguments.use, "3f2a 1"),
        Command("undo", "Undo the latest restore, revert, use, apply or merge", arguments.chat_and_json, "3f2a"),
    ],
    "Git": [
        Command("apply", "Bring a worktree chat's changes into your folder", arguments.chat_and_json, "3f2a"),
        Command("commit", "Commit a chat's changes, and none of yours", arguments.commit, '3f2a -m "Fix the total"'),
        Command("merge", "Merge a worktree chat's commits into your branch", arguments.chat_and_json, "3f2a"),
        Command("pr", "Push a chat's branch, and open its pull request", arguments.pr, '3f2a --title "Fix the total"'),
    ],
    "Set-up and upkeep": [
        Command("check", "Try the sandbox, git and each model, and name each fix", arguments.check, ""),
        Command("workspace", "Show or change a workspace's settings", arguments.workspace, '. --setup "npm ci"'),
        Command(
            "schedule",
            "Add, list, run or remove scheduled tasks",
            arguments.schedule,
            'add "0 7 * * 1-5" "Update the dependencies"',
            "list",
        ),
        Command("token", "Create, list or remove tokens for the HTTP API", arguments.token, "create ci --days 90"),
        Command("prune_changes", "Free old file contents and idle worktrees", arguments.prune_changes, "--dry-run"),
        Command("backup", "Write the database, uploads and key to a zip file", arguments.backup, "oda.zip"),
        Command("load_backup", "Load a backup into a new data folder or database", arguments.backup, "oda.zip"),
        Command("worker", "Run turns for a team server", arguments.worker, "--turns 16"),
    ],
}
BY_NAME = {command.name: command for group in GROUPS.values() for command in group}
