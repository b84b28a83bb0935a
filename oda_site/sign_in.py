"""Signing in: with a password, an invitation, or the link that `oda serve` prints."""

from typing import Any

from django.contrib import auth
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.views.decorators.http import require_GET
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.actions import chats
from sessions_app.views.responses import is_fragment, number_in

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


class LinkTokens(PasswordResetTokenGenerator):
    """A token is tied to the user's last sign-in, so using it spends it."""

    key_salt = "oda_site.sign_in.LinkTokens"

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{user.pk} {user.password} {user.last_login} {timestamp}"


def link_for(user: User) -> str:
    return reverse("sign_in_link", args=[user.pk, LinkTokens().make_token(user)])


@require_GET
@login_not_required
def by_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user and LinkTokens().check_token(user, token):
        auth.login(request, user, PASSWORD_BACKEND)
    elif user is None or request.user != user:
        return redirect(reverse("sign_in") + "?spent")
    workspace = user.workspaces.filter(pk=number_in(request, "workspace")).first()
    return redirect(chats.blank(user, workspace) if workspace else "home")


class SignIn(views.LoginView):
    template_name = "registration/sign_in.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # A page whose sign-in has ended must leave as a whole, not show this form inside itself.
        if is_fragment(request):
            return HttpResponseClientRedirect(reverse("sign_in"))
        return super().get(request, *args, **kwargs)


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
    post_reset_login = True
    post_reset_login_backend = PASSWORD_BACKEND
    success_url = reverse_lazy("home")

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None


class ChangePassword(views.PasswordChangeView):
    template_name = "registration/password.html"
    success_url = reverse_lazy("settings")

    def get_form_class(self) -> Any:
        # The owner starts with a link and no password.
        user: Any = self.request.user
        return PasswordChangeForm if user.has_usable_password() else SetPasswordForm


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    reason = "This request did not come from a current Oda page. Reload the page, and try again."
    if is_fragment(request):
        return HttpResponse(reason, status=403, content_type="text/plain")
    return render(request, "refusal.html", {"reason": reason}, status=403)
