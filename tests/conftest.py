import shutil
import tempfile
from pathlib import Path

import hypothesis
import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection

from oda_site.bootstrap import create_sqlite_file
from tests.support.git import commit_all, git

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if connection.vendor == "sqlite":
        create_sqlite_file(connection.settings_dict["NAME"])
    else:
        request.getfixturevalue("django_db_modify_db_settings_parallel_suffix")


@pytest.fixture(scope="session")
def django_db_keepdb():
    """The SQLite file is new for each run, and must stay the one that was made with Oda's pragmas."""
    return connection.vendor == "sqlite"


@pytest.fixture
def scratch():
    """An empty folder outside the system's temporary area."""
    folder = Path(tempfile.mkdtemp(dir=settings.SCRATCH))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def folder(scratch):
    """The workspace's folder: a git repository with one commit."""
    path = scratch / "ws"
    path.mkdir()
    git(path, "init", "-q", "-b", "main")
    (path / "README.md").write_text("# Sample\n")
    commit_all(path)
    return path


@pytest.fixture
def owner(transactional_db):
    return User.objects.create_superuser("owner")


@pytest.fixture
def outsider(transactional_db):
    return User.objects.create_user("outsider")
