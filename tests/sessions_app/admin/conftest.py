import pytest
from django.contrib.auth.models import User
from django.test import Client


def signed_in(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def as_owner(owner):
    return signed_in(owner)


@pytest.fixture
def staff(transactional_db):
    return User.objects.create_user("staff", is_staff=True)


@pytest.fixture
def as_staff(staff):
    return signed_in(staff)
