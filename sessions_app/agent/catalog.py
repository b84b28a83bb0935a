"""The list of tools. Its order is part of the prompt's cached prefix."""

from typing import Any

from sessions_app.models import Account, Session
from sessions_app.tools import (
    bash,
    edit,
    glob,
    grep,
    jobs,
    present,
    read,
    read_image,
    read_pdf,
    remind,
    run_code,
    session_event_read,
    session_event_search,
    session_event_trace,
    session_search,
    session_trace,
    skill,
    subagent,
    todo_write,
    web_fetch,
    web_search,
    write,
)
from sessions_app.tools.base import Tool

_ALL: list[Tool[Any]] = [
    read.TOOL,
    write.TOOL,
    edit.TOOL,
    bash.TOOL,
    grep.TOOL,
    glob.TOOL,
    *jobs.TOOLS,
    read_image.TOOL,
    read_pdf.TOOL,
    todo_write.TOOL,
    run_code.TOOL,
    subagent.TOOL,
    remind.TOOL,
    web_fetch.TOOL,
    web_search.TOOL,
    present.TOOL,
    skill.TOOL,
    session_search.TOOL,
    session_event_search.TOOL,
    session_trace.TOOL,
    session_event_trace.TOOL,
    session_event_read.TOOL,
]
TOOLS = {tool.name: tool for tool in _ALL}


def offered(chat: Session, account: Account) -> list[Tool[Any]]:
    return [tool for tool in _ALL if (chat.workspace_id or not tool.needs_workspace) and tool.offered(chat, account)]
