import pytest

from review_app.access import Access
from sessions_app.models import Account


@pytest.fixture(autouse=True)
def home(scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch / "home"))
    return scratch / "home"


@pytest.fixture
def project(scratch):
    """As much of a repository as conventions look at."""
    (scratch / "project/.git").mkdir(parents=True)
    (scratch / "project/.git/HEAD").write_text("ref: refs/heads/main\n")
    return scratch / "project"


@pytest.fixture
def access(project, scratch):
    return Access("read-only", project, temporary=(), writable=(), hidden=(scratch / "closed",), trusted=True)


@pytest.fixture
def account():
    return Account(trusted=True)
