"""One module for each program that Oda can follow in a terminal."""

from sessions_app.agents.terminal.dialect import Dialect
from sessions_app.agents.terminal.dialects.claude import Claude

BY_NAME: dict[str, type[Dialect]] = {dialect.name: dialect for dialect in (Claude,)}
