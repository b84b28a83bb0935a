"""The access log: its read-only page, and the entries that the admin site itself makes."""

from collections.abc import Iterator
from typing import Any, cast

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest

from sessions_app.admin.base import ForStaff
from sessions_app.models import Account, Workspace
from sessions_app.models.account import Identity
from sessions_app.models.audit import AuditEntry


class AuditEntryAdmin(ForStaff[AuditEntry]):
    list_display = ["when", "actor", "action", "person", "detail"]
    list_display_links = None
    list_filter = ["action", "time", "actor", "person"]
    search_fields = ["actor", "person", "detail"]
    ordering = ["-pk"]
    actions = None

    def when(self, entry: AuditEntry) -> str:
        return f"{entry.time:%Y-%m-%d %H:%M:%S} UTC"


def note_access(request: HttpRequest, action: AuditEntry.Action, person: User, detail: str = "") -> None:
    AuditEntry.note(cast(User, request.user), action, person, detail)


def note_saved(request: HttpRequest, form: forms.ModelForm[User], formsets: list[Any], *, is_new: bool) -> None:
    """All that one Save on a user's page changed."""
    person = form.instance
    inlines = {formset.model: formset for formset in formsets}
    changes = [change for changed in [form, *inlines[Account].forms] for change in _changes(changed)]
    if is_new:
        note_access(request, AuditEntry.Action.ADDED, person, "; ".join(changes))
    elif changes:
        note_access(request, AuditEntry.Action.CHANGED, person, "; ".join(changes))
    for workspace in inlines[Workspace].new_objects:
        note_access(request, AuditEntry.Action.GRANTED, person, workspace.path)
    for identity in unlinked_in(formsets):
        note_access(request, AuditEntry.Action.UNLINKED, person, str(identity))


def unlinked_in(formsets: list[Any]) -> list[Identity]:
    return [identity for formset in formsets if formset.model is Identity for identity in formset.deleted_objects]


def _changes(form: forms.ModelForm[Any]) -> Iterator[str]:
    for name in form.changed_data:
        field = form[name]
        yield f"{field.label}: {_in_words(field.initial)} → {_in_words(form.cleaned_data[name])}"


def _in_words(value: object) -> str:
    if value is True:
        return "on"
    if value is False:
        return "off"
    if value in (None, ""):
        return "none"
    return str(value)
