"""Making and removing tokens for the HTTP API, in Settings."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST

from sessions_app.actions.setup import api_tokens
from sessions_app.views.access import account_of, user_of
from sessions_app.views.forms import require_valid

LIFETIMES = [(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")]


class TokenForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "Nightly CI job", "autofocus": True}))
    days = forms.TypedChoiceField(
        label="Expires", choices=LIFETIMES, initial=90, coerce=int, empty_value=None, required=False
    )
    full_access = forms.BooleanField(
        label="May use Full access", required=False, help_text="Whoever has the token can then do whatever you can."
    )


@require_http_methods(["GET", "POST"])
def create(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST if request.method == "POST" else None, label_suffix="")
    if not account_of(request).is_trusted:
        del form.fields["full_access"]
    if not form.is_bound:
        return render(request, "settings/tokens/new.html", {"form": form})
    require_valid(form)
    secret = api_tokens.create(user_of(request), **form.cleaned_data)
    return render(request, "settings/tokens/made.html", {"secret": secret})


@require_POST
def remove(request: HttpRequest, api_token_id: int) -> HttpResponse:
    get_object_or_404(user_of(request).api_tokens, pk=api_token_id).delete()
    return render(request, "settings/tokens/list.html#tokens", {"removed": True})


urlpatterns = [
    path("new/", create, name="new_api_token"),
    path("<int:api_token_id>/remove/", remove, name="remove_api_token"),
]
