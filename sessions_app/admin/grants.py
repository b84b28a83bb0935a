"""Opening a folder to an account."""

import os
from pathlib import Path

from django import forms
from django.conf import settings
from django.contrib import admin

from sessions_app.models import Workspace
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
        folder, homes = Path(written).resolve(), settings.ODA_WORKSPACES_DIR.resolve()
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
    fields = ["path"]
    extra = 1
    verbose_name_plural = "workspaces: all that an ordinary account can read and write"
