"""The MCP servers that trusted accounts set up for everyone, and each person's sign-ins to them."""

from django.contrib.auth.models import User
from django.core.validators import RegexValidator
from django.db import models

from sessions_app.models.secret import HoldsSecret


class McpServer(HoldsSecret):
    """Its secret is a command's environment variables, or an address's HTTP headers, one a line."""

    NAME_CHARACTERS = 24

    name = models.CharField(
        max_length=NAME_CHARACTERS,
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


class McpCredential(HoldsSecret):
    """What OAuth keeps for one person and one server. Its secret is a value that the MCP SDK writes and reads."""

    TOKENS = "tokens"

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="credentials")
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=40)
    key = models.CharField(max_length=128)
    expires = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["server", "owner", "key"], name="one_credential_a_key")]

    def __str__(self) -> str:
        return f"the sign-in to {self.server}"
