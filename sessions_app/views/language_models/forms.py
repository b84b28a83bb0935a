from typing import Any

from django import forms

from sessions_app.actions.setup import connections
from sessions_app.agents import choices
from sessions_app.agents.llm.tokens import COMFORTABLE_WINDOW, leaves_room_for_a_chat
from sessions_app.models import LanguageModel
from sessions_app.tools import catalog
from sessions_app.views.forms import ServiceForm

CLOUD_FIELDS = ("region", "profile", "project")


class ProviderForm(ServiceForm):
    """The fields that reach a provider, which is all that listing its models needs."""

    provider = forms.ChoiceField(choices=[("", "Choose one"), *LanguageModel.Provider.choices])
    secret = forms.CharField(label="API key", required=False, widget=forms.PasswordInput({"autocomplete": "off"}))
    remove_key = forms.BooleanField(label="Remove the stored key", required=False)
    destination = ("provider", "base_url")

    class Meta:
        model = LanguageModel
        fields = ["provider", "base_url"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.encrypted_secret:
            del self.fields["remove_key"]

    def clean_base_url(self) -> str:
        address: str = self.cleaned_data["base_url"]
        if address and not choices.is_web_address(address):
            raise forms.ValidationError(f"Write it whole, as in {choices.EXAMPLE_ADDRESS}.")
        if not address and self.cleaned_data.get("provider") == LanguageModel.Provider.COMPATIBLE:
            raise forms.ValidationError(f"This provider needs one, such as {choices.EXAMPLE_ADDRESS}.")
        return address

    def clean(self) -> None:
        if self.cleaned_data.get("remove_key"):
            self.instance.set_secret("")
        super().clean()


class LanguageModelForm(ProviderForm):
    class Meta:
        model = LanguageModel
        fields = ["provider", "base_url", *CLOUD_FIELDS, "name", "context_window", "tools", "reasoning"]
        help_texts = {
            "context_window": "In tokens. Leave it empty, and Oda finds it out.",
            "region": "Such as us-east-1, or global on Vertex. Empty takes this machine's.",
        }

    def clean_tools(self) -> str:
        text: str = self.cleaned_data["tools"]
        if problem := catalog.problem_with(catalog.names_in(text)):
            raise forms.ValidationError(problem)
        return text

    def clean(self) -> None:
        super().clean()
        preset = choices.PRESETS.get(self.cleaned_data.get("provider", ""))
        for name in CLOUD_FIELDS:
            # A hidden field still holds what was typed for another provider.
            if preset and name not in preset.fields:
                self.cleaned_data[name] = ""
        window = self.cleaned_data.get("context_window")
        if window is None or window >= COMFORTABLE_WINDOW or "tools" in self.errors:
            return
        needed = connections.first_request_tokens(catalog.names_in(self.cleaned_data["tools"]))
        if not leaves_room_for_a_chat(window, needed):
            problem = f"{window:,} tokens cannot hold Oda's first request, about {needed:,}, with room for a chat."
            self.add_error("context_window", f"{problem} Raise it, or offer fewer tools.")
