"""One module for each program that Oda can follow in a terminal."""

from sessions_app.agents.terminal.dialect import Dialect
from sessions_app.agents.terminal.dialects.claude import Claude
from sessions_app.agents.terminal.dialects.codex import Codex
from sessions_app.agents.terminal.dialects.gemini import Gemini
from sessions_app.agents.terminal.dialects.opencode import Opencode

BY_NAME: dict[str, type[Dialect]] = {dialect.name: dialect for dialect in (Claude, Codex, Gemini, Opencode)}
