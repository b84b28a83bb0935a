"""The retire action, for turns and for whole chats. It cannot be undone, so it asks first."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat, pluralize

from review_app.models import ChangeSet
from review_app.recording import retention
from sessions_app.models import Turn


@admin.action(description="Retire stored file contents", permissions=["superuser"])
def retire(page: admin.ModelAdmin[Any], request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
    turns = chosen
    if chosen.model is not Turn:
        turns = Turn.objects.filter(session__in=chosen)
    change_sets = ChangeSet.objects.filter(pk__in=turns.values("change_set"), retired=False).exclude(finished=None)
    if "confirmed" not in request.POST:
        question = {
            "title": "Retire stored file contents?",
            "count": change_sets.count(),
            "selected": request.POST.getlist(ACTION_CHECKBOX_NAME),
            "across": request.POST.get("select_across", 0),
        }
        return render(request, "admin/retire.html", page.admin_site.each_context(request) | question)
    freed = retention.retire(change_sets.only("pk"))
    size = filesizeformat(freed.bytes)
    page.message_user(request, f"Retired {freed.turns} turn{pluralize(freed.turns)} and freed {size}.")
    return None
