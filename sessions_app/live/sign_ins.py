"""Who may have a socket, and for how long."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session as SignIn
from django.db.models import Exists
from django.http.request import split_domain_port, validate_host
from django.utils import timezone

SIGNED_OUT = 4401


def is_from_odas_page(scope: Any) -> bool:
    """Ports count: on loopback, another port is another program, perhaps one that the agent wrote."""
    headers = dict(scope["headers"])
    origin = headers.get(b"origin", b"").decode("latin-1")
    host = headers.get(b"host", b"").decode("latin-1")
    expected = f"http://{host}"
    if settings.ODA_PUBLIC_URL:
        expected = f"{settings.PUBLIC.scheme}://{settings.PUBLIC.netloc}"
    domain, _port = split_domain_port(host)
    return origin == expected and validate_host(domain, settings.ALLOWED_HOSTS)


def is_still_signed_in(scope: Any) -> bool:
    user = scope["user"]
    sign_in = SignIn.objects.filter(pk=scope["session"].session_key, expire_date__gt=timezone.now())
    return User.objects.filter(Exists(sign_in), pk=user.pk, is_active=True, password=user.password).exists()
