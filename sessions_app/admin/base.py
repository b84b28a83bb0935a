"""What the admin site's pages share."""

import json
from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from review_app.fields import storable

M = TypeVar("M", bound=Model)


class ForStaff(admin.ModelAdmin[M]):
    """Rights follow from being staff or a superuser. Django's finer permissions play no part."""

    list_per_page = 50
    show_full_result_count = False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_superuser_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser


def link(row: Model) -> SafeString:
    address = reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])
    return format_html('<a href="{}">{}</a>', address, row)


def link_to_list(model: type[Model], label: str, lookup: str, value: object) -> SafeString:
    address = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
    return format_html('<a href="{}?{}={}">{}</a>', address, lookup, value, label)


def verbatim(value: object) -> SafeString:
    if not isinstance(value, str):
        value = json.dumps(value, indent=2, ensure_ascii=False)
    return format_html('<pre class="verbatim">{}</pre>', storable(value))
