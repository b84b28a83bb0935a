"""A person's own instructions, which the model is given in all their chats."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from review_app.errors import Refusal
from review_app.fields import storable
from sessions_app.models import Account
from sessions_app.views.access import account_of
from sessions_app.views.responses import typed

MOST_CHARACTERS = 10_000


@require_POST
def save(request: HttpRequest) -> HttpResponse:
    text = storable(typed(request, "instructions")).strip()
    if len(text) > MOST_CHARACTERS:
        raise Refusal(
            f"The instructions have {len(text):,} characters, and every request to the model carries them. "
            f"Shorten them to {MOST_CHARACTERS:,}."
        )
    Account.objects.filter(pk=account_of(request).pk).update(instructions=text)
    return render(request, "settings/instructions.html#saved")
