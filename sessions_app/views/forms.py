from typing import Any

from django import forms

from sessions_app.models import LanguageModel, McpServer


class ServiceForm(forms.ModelForm):  # type: ignore[type-arg]
    """A stored secret is never shown again, and an empty field keeps it."""

    destination: tuple[str, ...]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        if self.instance.encrypted_secret:
            self.fields["secret"].widget.attrs["placeholder"] = "Stored. Leave this empty to keep it."

    def clean(self) -> None:
        # Otherwise changing the address would be a way to read the key.
        moved = set(self.destination) & set(self.changed_data)
        if self.instance.encrypted_secret and moved and not self.cleaned_data.get("secret"):
            self.add_error("secret", "Enter it again, since it would now go somewhere else.")

    def save(self, commit: bool = True) -> Any:
        if secret := self.cleaned_data["secret"]:
            self.instance.set_secret(secret)
        return super().save(commit)


class LanguageModelForm(ServiceForm):
    secret = forms.CharField(label="API key", required=False, widget=forms.PasswordInput({"autocomplete": "off"}))
    destination = ("provider", "base_url")
    field_order = ["provider", "name", "secret", "base_url"]

    class Meta:
        model = LanguageModel
        fields = ["provider", "name", "base_url", "context_window", "tools", "reasoning"]

    def clean_base_url(self) -> str:
        address: str = self.cleaned_data["base_url"]
        if address and not address.startswith(("http://", "https://")):
            raise forms.ValidationError("Start it with http:// or https://.")
        if not address and self.cleaned_data.get("provider") == LanguageModel.Provider.COMPATIBLE:
            raise forms.ValidationError("This provider needs one, such as http://localhost:8080/v1.")
        return address


class McpServerForm(ServiceForm):
    secret = forms.CharField(
        label="Environment variables or HTTP headers",
        help_text="One NAME=value a line.",
        required=False,
        widget=forms.Textarea({"rows": 3}),
    )
    destination = ("target",)
    field_order = ["name", "target", "secret"]

    class Meta:
        model = McpServer
        fields = ["name", "target", "trusted", "enabled"]
