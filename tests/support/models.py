"""Points Oda at the scripted server as one provider or another."""

import pytest

EVERY_PROVIDER = ["openai-compatible", "anthropic", "openai", "google", "deepseek", "openrouter", "ollama"]
EVERY_WIRE_FORMAT = ["openai-compatible", "anthropic", "openai", "google"]
# The library shapes a request by what it knows of the model's name.
NAMES = {
    "anthropic": "claude-sonnet-5-5",
    "openai": "gpt-6-sol",
    "openrouter": "deepseek/deepseek-r1",
    "deepseek": "deepseek-reasoner",
    "ollama": "smol",
}


def use_provider(settings, provider):
    settings.ODA_MODEL = f"{provider}:{NAMES.get(provider, 'scripted')}"


def with_providers(*providers):
    return pytest.mark.parametrize("provider", providers, indirect=True)


def notes_in(chat):
    return list(chat.version.path_entries().filter(type="note", shown=True).values_list("text", flat=True))
