import pytest

from tests.support.api import Script


@pytest.fixture
def script(owner):
    return Script(owner)
