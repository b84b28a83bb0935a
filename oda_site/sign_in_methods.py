"""Which ways of signing in the server has, and which a person may add to their account."""

from dataclasses import dataclass

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest

from sessions_app.actions.setup import identities
from sessions_app.views.access import user_of


@dataclass
class SignInMethods:
    request: HttpRequest

    @property
    def passwords(self) -> bool:
        return bool(settings.ODA_PASSWORDS)

    @property
    def single_sign_on(self) -> bool:
        return bool(settings.ODA_OIDC_ISSUER)

    @property
    def printed_link(self) -> bool:
        return not settings.ODA_PUBLIC_URL

    @property
    def may_choose_password(self) -> bool:
        return self.passwords and not depends_on_provider(user_of(self.request))

    @property
    def may_link(self) -> bool:
        return self.single_sign_on and not identities.is_linked(user_of(self.request))


def depends_on_provider(user: User) -> bool:
    """Such an account gets no first password, which would let someone whom the provider has dropped stay in."""
    return bool(settings.ODA_OIDC_ISSUER) and not user.has_usable_password() and identities.is_linked(user)


def for_templates(request: HttpRequest) -> dict[str, SignInMethods]:
    return {"sign_in_methods": SignInMethods(request)}
