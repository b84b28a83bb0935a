import pytest

from tests.review_app.chat import Chat, access_to


@pytest.fixture
def access(folder):
    return access_to(folder)


@pytest.fixture
def chat(owner, access):
    return Chat(owner.pk, access)
