"""Keys that are stored encrypted, and never shown again."""

import base64
import hashlib
from typing import Any

from django.conf import settings
from django.db import models

from review_app.errors import Refusal


def _cipher() -> Any:
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"stored keys:{settings.SECRET_KEY}".encode()).digest()))


def encrypt(secret: str) -> str:
    return str(_cipher().encrypt(secret.encode()).decode())


def decrypt(encrypted: str, *, what: str) -> str:
    from cryptography.fernet import InvalidToken

    try:
        return str(_cipher().decrypt(encrypted).decode())
    except InvalidToken as error:
        raise Refusal(f"{what} cannot be read: Oda's secret key changed. Enter it again in Settings.") from error


class HoldsSecret(models.Model):
    encrypted_secret = models.TextField(blank=True, editable=False)

    class Meta:
        abstract = True

    def set_secret(self, secret: str) -> None:
        self.encrypted_secret = encrypt(secret) if secret else ""

    def secret(self) -> str:
        if not self.encrypted_secret:
            return ""
        return decrypt(self.encrypted_secret, what=f"The stored key of {self}")
