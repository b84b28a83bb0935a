"""Making and ending the ways into an account."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.sessions.models import Session as SignIn
from django.db.models import F

from sessions_app.models import Account


class InvitationTokens(PasswordResetTokenGenerator):
    """Django's tokens end with a new password or a sign-in. These also end when a newer one is made."""

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return super()._make_hash_value(user, timestamp) + _round_of(user)


class LinkTokens(PasswordResetTokenGenerator):
    """For the link that `oda serve` prints. A token is tied to the user's last sign-in, so using it spends it."""

    key_salt = "oda_site.sign_in.LinkTokens"

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{user.pk} {user.password} {user.last_login} {timestamp} {_round_of(user)}"


def _round_of(user: User) -> str:
    """Empty at first, as it was for the invitations that format 1 made."""
    link_round = Account.objects.filter(user=user).values_list("link_round", flat=True).first()
    return str(link_round or "")


def new_invitation_token(user: User) -> str:
    _end_links(user)
    return InvitationTokens().make_token(user)


def end_all(user: User) -> None:
    """Every browser is signed out, and no link or API token that was handed out works any more."""
    _end_links(user)
    user.api_tokens.all().delete()
    for sign_in in list(SignIn.objects.all()):
        if sign_in.get_decoded().get(SESSION_KEY) == str(user.pk):
            sign_in.delete()


def _end_links(user: User) -> None:
    Account.objects.filter(pk=Account.of(user).pk).update(link_round=F("link_round") + 1)
