from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from sessions_app.admin.base import ForStaff, link, link_to_list
from sessions_app.admin.retiring import retire
from sessions_app.models import Session, Turn, Version


class SessionAdmin(ForStaff[Session]):
    list_display = ["name", "owner", "workspace", "mode", "versions", "turns", "updated"]
    list_filter = ["owner", "mode", "archived", "updated"]
    list_select_related = ["owner", "workspace"]
    search_fields = ["title", "owner__username", "workspace__path", "=id"]
    search_help_text = "By title, owner, workspace or id."
    ordering = ["-updated"]
    actions = [retire]
    fields = [
        "id",
        "name",
        "owner",
        "workspace",
        "mode",
        "versions",
        "turns",
        "parent",
        "branched_from",
        "pinned",
        "archived",
        "created",
        "updated",
    ]

    @admin.display(ordering="title")
    def name(self, chat: Session) -> str:
        return str(chat)

    @admin.display(ordering="version_count")
    def versions(self, chat: Session) -> str:
        return link_to_list(Version, str(chat.version_count), "session", chat.pk)

    def turns(self, chat: Session) -> str:
        return link_to_list(Turn, "Turns", "session", chat.pk)


class VersionAdmin(ForStaff[Version]):
    list_display = ["__str__", "chat", "session__owner", "kind", "turns", "created"]
    list_filter = ["session__owner", "kind", "created"]
    search_fields = ["session__title", "session__owner__username"]
    search_help_text = "By chat or owner."
    ordering = ["-pk"]
    fields = ["chat", "number", "kind", "parent", "cut_seq", "turns", "created"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Version]:
        return super().get_queryset(request).select_related("session__owner").defer("returned", "lineage")

    def chat(self, version: Version) -> str:
        return link(version.session)

    def turns(self, version: Version) -> str:
        return link_to_list(Turn, "Its own turns", "version", version.pk)
