from dataclasses import dataclass, field
from secrets import token_urlsafe
from typing import Any

from django.conf import settings

from sessions_app.actions.setup.identities import Claims


@dataclass(frozen=True)
class PendingSignIn:
    """Why a person was sent to the provider. It waits in their session until they are back."""

    next_url: str
    link_to: int | None = None
    """The user who is to get the identity. None for a plain sign-in."""
    invitation: str = ""
    """The token that gives the right to that user. Without one, they must be signed in."""
    nonce: str = field(default_factory=token_urlsafe)

    def claims_in(self, token: dict[str, Any], profile: dict[str, Any]) -> Claims:
        """allauth has checked the ID token's audience and age, but takes the provider's word for the rest."""
        if token["iss"].rstrip("/") != settings.ODA_OIDC_ISSUER:
            raise ValueError(f"the provider calls itself {token['iss']}; set ODA_OIDC_ISSUER to that")
        if token.get("nonce") != self.nonce:
            raise ValueError("the ID token was made for another sign-in")
        if token["sub"] != profile["sub"]:
            raise ValueError("the ID token and the profile are of different people")
        return Claims.read(token, profile)
