"""The outside services that trusted accounts set up for everyone."""

import base64
import hashlib
from typing import Any

from django.conf import settings
from django.core.validators import RegexValidator
from django.db import models

from review_app.errors import Refusal


def _cipher() -> Any:
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"stored keys:{settings.SECRET_KEY}".encode()).digest()))


class HoldsSecret(models.Model):
    encrypted_secret = models.TextField(blank=True, editable=False)

    class Meta:
        abstract = True

    def set_secret(self, secret: str) -> None:
        self.encrypted_secret = _cipher().encrypt(secret.encode()).decode() if secret else ""

    def secret(self) -> str:
        from cryptography.fernet import InvalidToken

        try:
            return str(_cipher().decrypt(self.encrypted_secret).decode()) if self.encrypted_secret else ""
        except InvalidToken as error:
            raise Refusal(
                f"The stored key of {self} cannot be read: Oda's secret key changed. Enter it again in Settings."
            ) from error


class LanguageModel(HoldsSecret):
    """Its secret is the API key."""

    class Provider(models.TextChoices):
        ANTHROPIC = "anthropic", "Anthropic"
        OPENAI = "openai", "OpenAI"
        GOOGLE = "google", "Gemini"
        DEEPSEEK = "deepseek", "DeepSeek"
        OPENROUTER = "openrouter", "OpenRouter"
        OLLAMA = "ollama", "Ollama"
        COMPATIBLE = "openai-compatible", "OpenAI-compatible"

    provider = models.CharField(max_length=20, choices=Provider)
    name = models.CharField("model name", max_length=200)
    base_url = models.CharField("server address", max_length=500, blank=True)
    context_window = models.PositiveIntegerField(
        null=True, blank=True, help_text="In tokens. Leave it empty for a well-known model."
    )
    reasoning = models.BooleanField("ask for reasoning", default=False)
    tools = models.CharField(
        max_length=1000, blank=True, help_text="Offer only these, such as: read, edit, bash. Empty offers all."
    )

    def __str__(self) -> str:
        return self.name


class McpServer(HoldsSecret):
    """Its secret is NAME=value lines: a command's environment variables, or an address's HTTP headers."""

    name = models.CharField(
        max_length=24,
        unique=True,
        validators=[RegexValidator(r"\A[A-Za-z0-9-]+\Z", "Use only letters, digits and hyphens.")],
    )
    target = models.CharField("command or address", max_length=2000)
    trusted = models.BooleanField(default=False, help_text="Its tools run without asking.")
    enabled = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.name

    @property
    def is_http(self) -> bool:
        return self.target.startswith(("http://", "https://"))
