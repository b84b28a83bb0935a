import pytest

from tests.support.schedules import Tasks


@pytest.fixture
def tasks(chat, on_loop):
    return Tasks(chat, on_loop)


@pytest.fixture(autouse=True)
def no_chore_fails(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.name.endswith(".chores")]
