"""People: what each may do, and what each has used."""

from typing import Any

from axes.utils import reset as reset_sign_in_attempts
from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db.models import BigIntegerField, Count, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from review_app.models import Blob, Manifest
from sessions_app.actions import announce
from sessions_app.admin.base import ForStaff, link_to_list
from sessions_app.admin.grants import Grants
from sessions_app.models import Account, DailyUsage, Session, Turn


class Rights(admin.StackedInline):  # type: ignore[type-arg]
    model = Account
    fields = ["trusted", "network", "max_running_turns", "max_tokens_a_day"]
    can_delete = False
    verbose_name = "rights and limits"


class PersonAdmin(ForStaff[User]):
    """Nobody is deleted here: their chats and stored files would go too. Untick Active instead."""

    list_display = ["username", "kind", "is_active", "chats", "running", "tokens_today", "store_size", "last_login"]
    list_filter = ["is_active", "account__trusted", "is_staff"]
    search_fields = ["username", "email"]
    ordering = ["username"]
    actions = ["invite", "unlock"]
    fields = ["username", "email", "is_active", "is_staff", "is_superuser"]
    HELP = {
        "is_active": "Untick it to sign the person out and stop their turns. Their chats stay.",
        "is_staff": "May read every chat in this admin site, and change nothing.",
        "is_superuser": "Trusted, and with Staff status manages accounts.",
    }

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def get_inlines(self, request: HttpRequest, obj: User | None) -> list[Any]:
        return [Rights, Grants] if request.user.is_superuser else []

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # So there is always someone left who can undo a change.
        return list(self.HELP) if obj == request.user else []

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> type[forms.ModelForm[User]]:
        kwargs["help_texts"] = self.HELP
        return super().get_form(request, *args, **kwargs)

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        def total(rows: QuerySet[Any], owner: str, amount: Any) -> Coalesce:
            own = rows.filter(**{owner: OuterRef("pk")}).order_by().values(owner)
            return Coalesce(Subquery(own.annotate(total=amount).values("total")), 0, output_field=BigIntegerField())

        blobs = total(Blob.objects.all(), "owner", Sum("stored_size"))
        return User.objects.select_related("account").annotate(
            chat_count=total(Session.objects.filter(parent=None), "owner", Count("pk")),
            running=total(Turn.objects.filter(state=Turn.State.RUNNING), "session__owner", Count("pk")),
            tokens=total(DailyUsage.objects.filter(day=timezone.localdate()), "user", Sum("tokens")),
            stored=blobs + total(Manifest.objects.all(), "owner", Sum(Length("data"))),
        )

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        obj.save()
        announce.account_changed(obj.pk)

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: str | None = None) -> HttpResponse:
        return self.invite(request, User.objects.filter(pk=obj.pk))

    @admin.action(description="Make links for choosing a password", permissions=["superuser"])
    def invite(self, request: HttpRequest, people: QuerySet[User]) -> HttpResponse:
        links = [(person, _invitation(request, person)) for person in people]
        context = self.admin_site.each_context(request) | {"title": "Invitation links", "links": links}
        return render(request, "admin/invitations.html", context)

    @admin.action(description="Allow sign-in again after wrong passwords", permissions=["superuser"])
    def unlock(self, request: HttpRequest, people: QuerySet[User]) -> None:
        for person in people:
            reset_sign_in_attempts(username=person.username)
        self.message_user(request, "They can try their passwords again.")

    def kind(self, person: User) -> str:
        account = getattr(person, "account", None) or Account(user=person)
        return "Trusted" if account.is_trusted else "Ordinary, with network" if account.network else "Ordinary"

    @admin.display(ordering="chat_count")
    def chats(self, person: Any) -> str:
        return link_to_list(Session, person.chat_count, "owner__id__exact", person.pk)

    @admin.display(description="running turns", ordering="running")
    def running(self, person: Any) -> int:
        return int(person.running)

    @admin.display(ordering="tokens")
    def tokens_today(self, person: Any) -> str:
        return link_to_list(DailyUsage, f"{person.tokens:,}", "user__id__exact", person.pk)

    @admin.display(ordering="stored")
    def store_size(self, person: Any) -> str:
        return filesizeformat(person.stored)


class DailyUsageAdmin(ForStaff[DailyUsage]):
    list_display = ["day", "user", "tokens"]
    list_display_links = None
    list_filter = ["user", "day"]
    search_fields = ["user__username"]
    ordering = ["-day", "-tokens"]


def _invitation(request: HttpRequest, person: User) -> str:
    name = urlsafe_base64_encode(str(person.pk).encode())
    path = reverse("invitation", args=[name, default_token_generator.make_token(person)])
    return settings.PUBLIC._replace(path=path).geturl() if settings.ODA_PUBLIC_URL else request.build_absolute_uri(path)
