"""Signing in: with a password, an invitation, or the link that `oda serve` prints."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.views.decorators.http import require_GET
from django_htmx.http import HttpResponseClientRedirect

from oda_site.sign_in_methods import SignInMethods, depends_on_provider
from review_app.errors import Refusal
from sessions_app.actions.conversation import chats
from sessions_app.actions.setup.identities import DISABLED
from sessions_app.actions.setup.sign_ins import InvitationTokens, LinkTokens
from sessions_app.views.responses import is_fragment, number_in

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


def _require_passwords() -> None:
    if not settings.ODA_PASSWORDS:
        raise Refusal("Passwords are turned off on this server. Use single sign-on.")


def link_for(user: User) -> str:
    return reverse("sign_in_link", args=[user.pk, LinkTokens().make_token(user)])


@require_GET
@login_not_required
def by_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user and LinkTokens().check_token(user, token):
        # The link works with passwords off too. The first backend only counts wrong ones.
        auth.login(request, user, settings.AUTHENTICATION_BACKENDS[1])
    elif user is None or request.user != user:
        return redirect(reverse("sign_in") + "?spent")
    with suppress(ValidationError):
        if chat := user.chats.filter(pk=request.GET.get("chat", "")).first():
            return redirect(chat)
    workspace = user.workspaces.filter(pk=number_in(request, "workspace")).first()
    if workspace is None:
        return redirect("home")
    return redirect(chats.blank(user, workspace))


class SignInForm(AuthenticationForm):
    def get_invalid_login_error(self) -> ValidationError:
        """Says that an account is disabled, but only to someone who gave its password."""
        # The blank user's check takes as long as a real one, so the time gives nothing away either.
        disabled = User.objects.filter(username=self.cleaned_data["username"], is_active=False).first() or User()
        if disabled.check_password(self.cleaned_data["password"]):
            return ValidationError(DISABLED)
        return super().get_invalid_login_error()


class SignIn(views.LoginView):
    form_class = SignInForm
    template_name = "registration/sign_in.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # A page whose sign-in has ended must leave as a whole, not show this form inside itself.
        if is_fragment(request):
            return HttpResponseClientRedirect(reverse("sign_in"))
        return super().get(request, *args, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _require_passwords()
        return super().post(request, *args, **kwargs)


@require_GET
@login_not_required
def instead_of_admin_login(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated and not request.user.is_staff:
        raise PermissionDenied
    if request.user.is_authenticated:
        return redirect("admin:index")
    return views.redirect_to_login(request.GET.get("next") or reverse("admin:index"))


class AcceptInvitation(views.PasswordResetConfirmView):
    """Choosing the password spends the link. Opening it does not, so a chat program's preview does no harm."""

    template_name = "registration/invitation.html"
    token_generator = InvitationTokens()
    post_reset_login = True
    post_reset_login_backend = PASSWORD_BACKEND
    success_url = reverse_lazy("home")

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        if user and user.is_active:
            return user
        return None

    def form_valid(self, form: Any) -> HttpResponse:
        _require_passwords()
        if depends_on_provider(form.user):
            raise Refusal("Your account uses single sign-on, and has no password here. Choose Use single sign-on.")
        return super().form_valid(form)


class ChangePassword(SuccessMessageMixin[Any], views.PasswordChangeView):
    template_name = "registration/password.html"
    success_url = reverse_lazy("settings")
    success_message = "Your password is saved. Any other browser is now signed out."

    def get_form_class(self) -> Any:
        if not SignInMethods(self.request).may_choose_password:
            raise Refusal("Your account uses single sign-on, and has no password here. Change it at your provider.")
        # The owner starts with a link and no password.
        user: Any = self.request.user
        if user.has_usable_password():
            return PasswordChangeForm
        return SetPasswordForm


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    reason = "This request did not come from a current Oda page. Reload the page, and try again."
    if is_fragment(request):
        return HttpResponse(reason, status=403, content_type="text/plain")
    return render(request, "refusal.html", {"reason": reason}, status=403)
