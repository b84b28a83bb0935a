"""Using MCP servers from a chat."""

import shlex
import sys

from sessions_app.models import McpServer
from tests.support import mcp_server

STDIO = shlex.join([sys.executable, "-I", mcp_server.__file__])


def add_server(target, name="sample", secret="", trusted=True):
    server = McpServer(name=name, target=target, trusted=trusted)
    server.set_secret(secret)
    server.save()
    return server


def results(chat, model, *calls):
    model.will_call_all(*calls)
    turn = chat.send("Go")
    assert turn.state == "completed", turn.error
    return [step.result for step in turn.steps.order_by("pk")]


def notes(chat):
    return " ".join(chat.session.entries.filter(type="note").values_list("text", flat=True))
