"""Takes over from allauth once the provider has answered."""

import logging
from datetime import timedelta
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.shortcuts import redirect

from oda_site.single_sign_on.pending_sign_in import PendingSignIn
from review_app.errors import Refusal
from sessions_app.actions.setup import identities
from sessions_app.actions.setup.sign_ins import InvitationTokens

logger = logging.getLogger(__name__)
BACKEND = "oda_site.backends.WithoutPassword"
NO_ANSWER = "The single sign-on provider did not answer as it should. Try again in a moment, or ask an administrator."


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        pending = PendingSignIn(**sociallogin.state["data"])
        answers = sociallogin.account.extra_data
        claims = pending.claims_in(answers["id_token"], answers["userinfo"])
        if pending.link_to is None:
            user = identities.user_for(claims)
        else:
            user = User.objects.get(pk=pending.link_to)
            _require_right_to(user, request, pending)
            identities.link(user, claims)
        if pending.link_to and not pending.invitation:
            messages.success(request, "Single sign-on is linked to your account.")
        auth.login(request, user, BACKEND)
        # Oda is not told when the provider drops someone, so it asks again after a while.
        request.session.set_expiry(timedelta(hours=settings.ODA_OIDC_HOURS))
        raise ImmediateHttpResponse(redirect(pending.next_url))

    def on_authentication_error(
        self, request: HttpRequest, provider: object, error: str, exception: Exception | None, extra_context: Any
    ) -> NoReturn:
        # Not `error`, which is "unknown" when a provider leaves the state out of its denial.
        if request.GET.get("error") == "access_denied":
            raise Refusal("The sign-in was cancelled or denied at the provider. Try again, or ask an administrator.")
        if "state" not in extra_context:
            raise Refusal("This sign-in was used already, took too long, or began in another browser. Start it again.")
        reason = exception or (request.GET.get("error"), request.GET.get("error_description"))
        logger.warning("single sign-on: %s did not complete a sign-in: %r", settings.ODA_OIDC_ISSUER, reason)
        raise Refusal(NO_ANSWER)


def _require_right_to(user: User, request: HttpRequest, pending: PendingSignIn) -> None:
    if pending.invitation and not InvitationTokens().check_token(user, pending.invitation):
        raise Refusal("The invitation was used or replaced meanwhile. Ask an administrator for a new one.")
    if not pending.invitation and request.user != user:
        raise Refusal("You were signed out meanwhile. Sign in, and link single sign-on again.")
