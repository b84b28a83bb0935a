"""The models that trusted accounts set up for everyone."""

from django.db import models

from sessions_app.models.secret import HoldsSecret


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
