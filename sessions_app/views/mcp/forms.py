import shlex
from typing import Any

from django import forms

from review_app.errors import Refusal
from sessions_app.models import McpServer
from sessions_app.tools.mcp import configuration
from sessions_app.views.forms import ServiceForm


class McpServerForm(ServiceForm):
    secret = forms.CharField(
        label="Environment variables or HTTP headers",
        help_text="One a line, as NAME=value or Name: value.",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
    )
    forget_secret = forms.BooleanField(label="Forget the stored ones", required=False)
    destination = ("target",)
    field_order = ["name", "target", "secret", "forget_secret"]

    class Meta:
        model = McpServer
        fields = ["name", "target", "trusted", "enabled"]
        error_messages = {"name": {"unique": "Another server has this name. Rename or delete one of them."}}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.encrypted_secret:
            del self.fields["forget_secret"]

    def clean(self) -> None:
        if self.cleaned_data.get("forget_secret"):
            self.instance.set_secret("")
        super().clean()

    def clean_target(self) -> str:
        target: str = self.cleaned_data["target"]
        if target.startswith(("{", '"mcpServers"')):
            raise forms.ValidationError("This is a block of JSON. Cancel, and choose Paste a configuration.")
        if not McpServer(target=target).is_http:
            try:
                shlex.split(target)
            except ValueError:
                raise forms.ValidationError("It has a quote that is not closed. Close it, or remove it.") from None
        return target

    def clean_secret(self) -> str:
        secret: str = self.cleaned_data["secret"]
        is_http = McpServer(target=self.cleaned_data.get("target", "")).is_http
        try:
            configuration.check_pairs(secret, as_headers=is_http)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return secret

    def save(self, commit: bool = True) -> Any:
        if commit and self.instance.pk and "target" in self.changed_data:
            # They were given for the old address.
            self.instance.credentials.all().delete()
        return super().save(commit)
