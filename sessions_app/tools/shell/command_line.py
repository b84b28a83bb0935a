"""Reads a command line as far as that can be done without running it."""

import re
import shlex

# No expansion, escape, comment, group or redirection can stand in a word.
WORD = r"""(?:[^\s;&|<>()$`\\'"#{}!]|'[^']*'|"[^"$`\\]*")+"""
HARMLESS_REDIRECTION = r"(?:2>&1|[12&]?> ?/dev/null)(?![^\s;&|])"
TOKEN = re.compile(rf"(?P<blank>[ \t]+|{HARMLESS_REDIRECTION})|(?P<separator>&&|\|\||[;|\n])|(?P<word>{WORD})")
KEYWORDS = {"case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "select", "then"}
KEYWORDS |= {"until", "while", "[["}
# What follows one of these is another command, not a sub-command.
RUN_OTHER_COMMANDS = {"builtin", "command", "doas", "env", "eval", "exec", "find", "nice", "nohup", "setsid", "ssh"}
RUN_OTHER_COMMANDS |= {"stdbuf", "sudo", "time", "timeout", "trap", "watch", "xargs"}


def simple_commands(line: str) -> list[list[str]]:
    """The words of each part of a compound command. Empty when only a shell could tell what it runs."""
    parts: list[list[str]] = [[]]
    position = 0
    while position < len(line):
        token = TOKEN.match(line, position)
        if token is None:
            return []
        if token["separator"]:
            parts.append([])
        elif token["word"]:
            parts[-1] += shlex.split(token["word"])
        position = token.end()
    commands = [words for words in parts if words]
    if any(words[0] in KEYWORDS or "=" in words[0] for words in commands):
        return []
    return commands


def program_and_subcommand(words: list[str]) -> str:
    """Such as `git status`. After an option, as in `python -c`, anything could follow, so all the words count."""
    program = words[0].rpartition("/")[2]
    has_subcommand = len(words) > 1 and not words[1].startswith(("-", "+"))
    if has_subcommand and program not in RUN_OTHER_COMMANDS:
        return shlex.join(words[:2])
    return shlex.join(words)
