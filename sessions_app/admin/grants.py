"""Opening a folder to an account, and closing it again."""

import os
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from sessions_app.actions.setup import grants
from sessions_app.admin.audit import note_access
from sessions_app.admin.base import ForStaff
from sessions_app.models import Workspace
from sessions_app.models.audit import AuditEntry
from sessions_app.sandbox.policy import in_system_folder


class GrantForm(forms.ModelForm[Workspace]):
    def clean_path(self) -> str:
        written: str = self.cleaned_data["path"]
        if written == self.instance.path:
            return written
        if self.instance.pk:
            raise forms.ValidationError("Its chats belong to the folder that it had. Add another workspace instead.")
        if not (os.path.isabs(written) and os.path.isdir(written)):
            raise forms.ValidationError("There is no such folder on the server. Type its whole path, from /.")
        folder = Path(written).resolve()
        homes = settings.ODA_WORKSPACES_DIR.resolve()
        if folder.is_relative_to(settings.ODA_DATA_DIR) or settings.ODA_DATA_DIR.is_relative_to(folder):
            raise forms.ValidationError("That would take in Oda's own data. Pick another folder.")
        if homes.is_relative_to(folder) or folder.parent == homes:
            raise forms.ValidationError("That holds other accounts' own folders. Pick one project's folder.")
        if in_system_folder(folder):
            raise forms.ValidationError("Every account can read that system folder. Move the project, such as to /srv.")
        return str(folder)


class Grants(admin.TabularInline):  # type: ignore[type-arg]
    model = Workspace
    form = GrantForm
    fields = ["path", "removal"]
    readonly_fields = ["removal"]
    # Django's own tick would remove it with the next Save, unasked.
    can_delete = False
    extra = 1
    verbose_name_plural = "workspaces: all that an ordinary account can read and write"

    @admin.display(description="")
    def removal(self, workspace: Workspace) -> str:
        if workspace.pk is None:
            return ""
        address = reverse("admin:sessions_app_workspace_delete", args=[workspace.pk])
        return format_html('<a href="{}" class="deletelink">Remove…</a>', address)


class WorkspaceAdmin(ForStaff[Workspace]):
    list_display = ["path", "owner", "created"]
    list_filter = ["owner"]
    search_fields = ["path", "owner__username"]
    ordering = ["path"]
    # The other columns hold the owner's secrets.
    fields = ["path", "owner", "created"]
    actions = None
    delete_confirmation_template = "admin/remove_grant.html"

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def delete_model(self, request: HttpRequest, obj: Workspace) -> None:
        grants.take_back(obj)
        note_access(request, AuditEntry.Action.TOOK_BACK, obj.owner, obj.path)

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: int) -> HttpResponse:
        self.message_user(request, f"Removed {obj_display} from the account.")
        return redirect("admin:sessions_app_workspace_changelist")
