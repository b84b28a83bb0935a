import pytest
from django.contrib.auth.models import User
from django.test import Client

USERS = "/admin/auth/user/"


def person_form(name, rights=None, grant="", **fields):
    counts = {
        f"{rows}-{kind}_FORMS": int(kind == "TOTAL")
        for rows in ("account", "workspaces")
        for kind in ("TOTAL", "INITIAL")
    }
    inlines = {f"account-0-{right}": value for right, value in (rights or {}).items()} | {
        "workspaces-0-path": str(grant)
    }
    return {"username": name, "is_active": "on"} | counts | inlines | fields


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
