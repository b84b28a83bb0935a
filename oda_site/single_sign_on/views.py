"""The ways to the provider, and the way back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, cast

from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.openid_connect.views import callback
from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.views import INTERNAL_RESET_SESSION_TOKEN, LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django.views.generic import FormView

from oda_site import sign_in as password_views
from oda_site.single_sign_on.adapter import NO_ANSWER
from oda_site.single_sign_on.pending_sign_in import PendingSignIn
from review_app.errors import Refusal
from sessions_app.actions.setup import identities
from sessions_app.views.access import user_of

logger = logging.getLogger(__name__)
PROVIDER = "oda"


@require_POST
@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    safe_next_url = LoginView(request=request).get_success_url()
    return _leave_for_provider(request, PendingSignIn(safe_next_url))


class ConfirmPassword(forms.Form):
    """A link outlasts a change of password, so a browser that was left signed in must not be enough to make one."""

    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))

    def __init__(self, user: User, **options: Any) -> None:
        super().__init__(**options)
        self.user = user
        if not user.has_usable_password():
            del self.fields["password"]

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your Oda password. Type it again.")


class Link(FormView[ConfirmPassword]):
    """For an account that was made before single sign-on was turned on."""

    template_name = "registration/link.html"
    form_class = ConfirmPassword

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": user_of(self.request)}

    def form_valid(self, form: ConfirmPassword) -> HttpResponse:
        if identities.is_linked(form.user):
            raise Refusal("Your account is linked already. To link it anew, ask an administrator to unlink it.")
        return _leave_for_provider(self.request, PendingSignIn(reverse("settings"), link_to=form.user.pk))


class AcceptInvitation(password_views.AcceptInvitation):
    """Takes the place of choosing a password."""

    http_method_names = ["post"]

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        token = request.session[INTERNAL_RESET_SESSION_TOKEN]
        return _leave_for_provider(request, PendingSignIn(reverse("home"), link_to=self.user.pk, invitation=token))


@require_GET
@login_not_required
def done(request: HttpRequest, provider_id: str) -> HttpResponse:
    with _asking_provider():
        return cast(HttpResponse, callback(request, provider_id))


def _leave_for_provider(request: HttpRequest, pending: PendingSignIn) -> HttpResponse:
    provider = get_adapter().get_provider(request, PROVIDER)
    with _asking_provider():
        redirect = provider.redirect(
            request, AuthProcess.LOGIN, data=asdict(pending), auth_params={"nonce": pending.nonce}
        )
    # The content security policy stops a form's redirect to another host, and a provider may use several.
    response = render(request, "registration/to_provider.html", {"address": redirect.url})
    response["Refresh"] = f"0; url={redirect.url}"
    return response


@contextmanager
def _asking_provider() -> Iterator[None]:
    """allauth lets a failed connection through, and also the errors of reading an answer that lacks a field."""
    try:
        yield
    except (OSError, LookupError, ValueError) as error:
        logger.warning("single sign-on: no usable answer from %s: %r", settings.ODA_OIDC_ISSUER, error)
        raise Refusal(NO_ANSWER) from error
