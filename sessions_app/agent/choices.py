"""The models that a chat can pick from. Pages use this, so it leaves the provider libraries unloaded."""

import os
from dataclasses import dataclass

from django.conf import settings

from review_app.errors import Refusal
from sessions_app.models import LanguageModel

Provider = LanguageModel.Provider
ENVIRONMENT_KEY = "env"
TOUR_KEY = "tour"


@dataclass(frozen=True)
class Preset:
    example: str
    key_variables: tuple[str, ...] = ()
    base_url: str = ""


PRESETS: dict[str, Preset] = {
    Provider.ANTHROPIC: Preset("claude-sonnet-5-5", ("ANTHROPIC_API_KEY",)),
    Provider.OPENAI: Preset("gpt-6-sol", ("OPENAI_API_KEY",)),
    Provider.GOOGLE: Preset("gemini-3.8-flash", ("GOOGLE_API_KEY", "GEMINI_API_KEY")),
    Provider.DEEPSEEK: Preset("deepseek-v4-pro", ("DEEPSEEK_API_KEY",)),
    Provider.OPENROUTER: Preset("anthropic/claude-sonnet-4.6", ("OPENROUTER_API_KEY",)),
    Provider.OLLAMA: Preset("qwen3-coder", base_url="http://localhost:11434/v1"),
    Provider.COMPATIBLE: Preset(""),
}


@dataclass(frozen=True)
class Connection:
    provider: str
    name: str
    base_url: str = ""
    api_key: str = ""


@dataclass(frozen=True)
class Choice:
    key: str
    model: LanguageModel

    @property
    def label(self) -> str:
        return self.model.name

    @property
    def tools(self) -> list[str]:
        return self.model.tools.replace(",", " ").split()

    def connection(self) -> Connection:
        model = self.model
        if self.key == TOUR_KEY:
            return Connection(TOUR_KEY, model.name)
        preset = PRESETS.get(model.provider)
        if preset is None or not model.name:
            raise Refusal(
                f"ODA_MODEL is {settings.ODA_MODEL!r}, which is not provider:name. "
                f"The providers are {', '.join(PRESETS)}."
            )
        own_key = settings.ODA_API_KEY if self.key == ENVIRONMENT_KEY else model.secret()
        api_key = next(filter(None, (own_key, *map(os.environ.get, preset.key_variables))), "").strip()
        if preset.key_variables and not api_key:
            raise Refusal(
                f"There is no API key for {model.name}. Add one in Settings, or set {preset.key_variables[0]}."
            )
        if not (api_key.isascii() and api_key.isprintable()):
            raise Refusal(f"The API key for {model.name} holds a character that no key has. Copy it again.")
        base_url = model.base_url or preset.base_url
        if model.provider == Provider.COMPATIBLE and not base_url:
            raise Refusal(f"There is no server address for {model.name}. Add one in Settings, or set ODA_BASE_URL.")
        return Connection(model.provider, model.name, base_url, api_key)


TOUR = Choice(TOUR_KEY, LanguageModel(name="Tour (scripted)", reasoning=True))


def available() -> list[Choice]:
    stored = [Choice(str(model.pk), model) for model in LanguageModel.objects.order_by("pk")]
    if not settings.ODA_MODEL:
        return stored
    provider, _, name = settings.ODA_MODEL.partition(":")
    from_environment = LanguageModel(
        provider=provider,
        name=name,
        base_url=settings.ODA_BASE_URL,
        context_window=settings.ODA_CONTEXT_WINDOW,
        tools=" ".join(settings.ODA_TOOLS),
    )
    return [Choice(ENVIRONMENT_KEY, from_environment), *stored]


def pick(key: str, choices: list[Choice]) -> Choice | None:
    """The model with this key, else the first one."""
    if key == TOUR_KEY:
        return TOUR
    return next((choice for choice in choices if choice.key == key), choices[0] if choices else None)


def require(key: str) -> Choice:
    choice = pick(key, available())
    if choice is None:
        raise Refusal("No model is set up. Add one in Settings, or start Oda with ODA_MODEL=provider:name.")
    return choice
