from contextlib import ExitStack, closing

import pytest

from sessions_app.management import page_server
from sessions_app.models import Session
from sessions_app.sandbox.network import own_services
from tests.support import console


@pytest.fixture
def home(scratch, monkeypatch):
    (scratch / "home").mkdir()
    monkeypatch.setenv("HOME", str(scratch / "home"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return scratch / "home"


@pytest.fixture
def shell(chat, folder, scratch, home):
    """The test's own process is the server here."""
    with ExitStack() as stack:
        page_server.note(f"http://127.0.0.1:{own_services.private_socket(stack).getsockname()[1]}")
        yield stack.enter_context(closing(console.Shell(folder, PATH=console.install(scratch / "bin"))))


@pytest.fixture
def newest(chat):
    """Returns the chat that a command has started, as its page uses it."""
    return lambda: chat.opened(Session.objects.exclude(pk=chat.id).latest("created"))
