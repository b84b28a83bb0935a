from typing import Any

from django.contrib.auth.models import User

from review_app.errors import Refusal
from sessions_app.actions.setup import api_tokens
from sessions_app.management.base import OdaCommand, WrongCall, find_user


class Command(OdaCommand):
    def handle(self, *args: Any, action: str, **options: Any) -> None:
        user = find_user(options["user"])
        if action == "create":
            self._create(user, options)
        elif action == "list":
            self._list(user)
        else:
            self._remove(user, options["name"])

    def _create(self, user: User, options: dict[str, Any]) -> None:
        try:
            secret = api_tokens.create(user, options["name"], days=options["days"], full_access=options["full_access"])
        except Refusal as refusal:
            raise WrongCall(str(refusal)) from refusal
        self.answer({"token": secret}, [secret])
        self.warn("Keep it safe. Oda cannot show it again.")

    def _list(self, user: User) -> None:
        tokens = list(user.api_tokens.all())
        listed = [
            {"name": each.name, "full_access": each.full_access, "expires": each.expires and each.expires.isoformat()}
            for each in tokens
        ]
        lines = [f"{token.name}  {token.terms}" for token in tokens]
        self.answer({"tokens": listed}, lines or ["There are no tokens. Make one with: oda token create NAME"])

    def _remove(self, user: User, name: str) -> None:
        token = next((token for token in user.api_tokens.all() if token.name == name), None)
        if token is None:
            raise WrongCall(f'There is no token "{name}". `oda token list` shows their names.')
        token.delete()
        self.answer({"name": name}, [f"Removed the token {name}."])
