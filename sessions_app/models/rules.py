"""What a person has allowed for good in one workspace."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class RuleKind(StrEnum):
    FOLDER = "folder"
    """A folder outside the workspace that Workspace Write may change."""
    MCP_TOOL = "mcp-tool"
    COMMAND = "command"
    """A program and its sub-command, which run without asking where no sandbox works."""
    NO_COPY = "no-copy"
    """A name in the workspace that commands may change although it has no safety copy."""
    HOST = "host"
    CREDENTIAL = "credential"
    """A key or sign-in that may be read."""
    UNPROVED = "unproved"
    """What this machine's sandbox cannot keep commands from doing, in words."""


@dataclass(frozen=True)
class Rule:
    kind: str
    value: str

    @property
    def key(self) -> str:
        """Names the rule in a form, where a browser would change the line breaks of its value."""
        return hashlib.sha256(f"{self.kind} {self.value}".encode(errors="replace")).hexdigest()[:16]

    @property
    def label(self) -> str:
        """The words that stand before the value."""
        labels = {
            RuleKind.FOLDER: "Write in",
            RuleKind.MCP_TOOL: "Use",
            RuleKind.COMMAND: "Run",
            RuleKind.NO_COPY: "Change without a safety copy:",
            RuleKind.HOST: "Reach",
            RuleKind.CREDENTIAL: "Read",
            RuleKind.UNPROVED: "Let commands",
        }
        return labels[RuleKind(self.kind)]


def read_rules(stored: list[list[str]]) -> list[Rule]:
    return [Rule(kind, value) for kind, value in stored]


def stored_rules(rules: Iterable[Rule]) -> list[list[str]]:
    return [[rule.kind, rule.value] for rule in dict.fromkeys(rules)]
