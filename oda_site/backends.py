from typing import Any

from django.contrib.auth.backends import ModelBackend


class WithoutPassword(ModelBackend):
    """Holds the sign-ins that single sign-on makes. Turning off either way of signing in ends those that it made."""

    def authenticate(self, *args: Any, **credentials: Any) -> None:
        return None
