"""People: what each may do, and what each has used."""

from typing import Any
from urllib.parse import urljoin

from axes.utils import reset as reset_sign_in_attempts
from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import BigIntegerField, Count, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from review_app.models import Blob, Manifest
from sessions_app.actions.setup import grants, sign_ins
from sessions_app.admin.audit import note_access, note_saved, unlinked_in
from sessions_app.admin.base import ForStaff, link_to_list
from sessions_app.admin.grants import Grants
from sessions_app.admin.usage import dollars
from sessions_app.models import Account, DailyUsage, Session, Turn
from sessions_app.models.account import Identity, validate_user_name
from sessions_app.models.audit import AuditEntry
from sessions_app.record import announce


class Rights(admin.StackedInline):  # type: ignore[type-arg]
    model = Account
    fields = ["trusted", "network", "hosts", "max_running_turns", "max_tokens_a_day"]
    can_delete = False
    verbose_name = "rights and limits"


class Identities(admin.TabularInline):  # type: ignore[type-arg]
    model = Identity
    fields = ["issuer", "subject"]
    readonly_fields = ["issuer", "subject"]
    extra = max_num = 0
    verbose_name_plural = "single sign-on: deleting an identity unlinks it, and signs the person out"


class PersonForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_username(self) -> str:
        name: str = User.normalize_username(self.cleaned_data["username"])
        validate_user_name(name, self.instance.pk)
        return name


class PersonAdmin(ForStaff[User]):
    """Nobody is deleted here: their chats and stored files would go too. Untick Active instead."""

    form = PersonForm
    list_display = [
        "username",
        "kind",
        "is_active",
        "chats",
        "running",
        "tokens_today",
        "cost_today",
        "store_size",
        "last_login",
    ]
    list_filter = ["is_active", "account__trusted", "is_staff"]
    search_fields = ["username", "email"]
    ordering = ["username"]
    actions = ["invite", "unlock"]
    fields = ["username", "email", "is_active", "is_staff", "is_superuser"]
    HELP = {
        "is_active": "Untick it to sign the person out, end their invitations and stop their turns. Their chats stay.",
        "is_staff": "May read every chat in this admin site, and change nothing.",
        "is_superuser": "Trusted, and with Staff status manages accounts.",
    }

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def get_inlines(self, request: HttpRequest, obj: User | None) -> list[Any]:
        if not request.user.is_superuser:
            return []
        if obj and obj.identities.exists():
            return [Rights, Grants, Identities]
        return [Rights, Grants]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # So there is always someone left who can undo a change.
        if obj == request.user:
            return ["is_active", "is_staff", "is_superuser"]
        return []

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> type[forms.ModelForm[User]]:
        kwargs["help_texts"] = self.HELP
        return super().get_form(request, *args, **kwargs)

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        chats = Session.objects.filter(parent=None)
        running_turns = Turn.objects.filter(state=Turn.State.RUNNING)
        usage_today = DailyUsage.objects.filter(day=timezone.localdate())
        blob_bytes = _total_of_each_person(Blob.objects.all(), "owner", Sum("stored_size"))
        manifest_bytes = _total_of_each_person(Manifest.objects.all(), "owner", Sum(Length("data")))
        return User.objects.select_related("account").annotate(
            chat_count=_total_of_each_person(chats, "owner", Count("pk")),
            running=_total_of_each_person(running_turns, "session__owner", Count("pk")),
            tokens=_total_of_each_person(usage_today, "user", Sum("tokens")),
            cost=Subquery(usage_today.filter(user=OuterRef("pk")).values("cost")),
            stored=blob_bytes + manifest_bytes,
        )

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        obj.save()

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        person = form.instance
        note_saved(request, form, formsets, is_new=not change)
        for workspace in person.workspaces.all():
            grants.bring_chats_back(workspace)
        # On reactivating too, since the account may have been disabled some other way.
        active_changed = change and "is_active" in form.changed_data
        if active_changed or unlinked_in(formsets):
            sign_ins.end_all(person)
        announce.account_changed(person.pk)

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: str | None = None) -> HttpResponse:
        return self.invite(request, User.objects.filter(pk=obj.pk))

    @admin.action(description="Make links for choosing a password", permissions=["superuser"])
    def invite(self, request: HttpRequest, people: QuerySet[User]) -> HttpResponse:
        links = [(person, _invitation(request, person)) for person in people]
        for person in people:
            note_access(request, AuditEntry.Action.INVITED, person)
        context = self.admin_site.each_context(request) | {"title": "Invitation links", "links": links}
        return render(request, "admin/invitations.html", context)

    @admin.action(description="Allow sign-in again after wrong passwords", permissions=["superuser"])
    def unlock(self, request: HttpRequest, people: QuerySet[User]) -> None:
        for person in people:
            reset_sign_in_attempts(username=person.username)
            note_access(request, AuditEntry.Action.UNLOCKED, person)
        self.message_user(request, "They can try their passwords again.")

    def kind(self, person: User) -> str:
        account = getattr(person, "account", None) or Account(user=person)
        if account.is_trusted:
            return "Trusted"
        if account.network:
            return "Ordinary, with network"
        return "Ordinary"

    @admin.display(ordering="chat_count")
    def chats(self, person: Any) -> str:
        return link_to_list(Session, person.chat_count, "owner__id__exact", person.pk)

    @admin.display(description="running turns", ordering="running")
    def running(self, person: Any) -> int:
        return int(person.running)

    @admin.display(ordering="tokens")
    def tokens_today(self, person: Any) -> str:
        return link_to_list(DailyUsage, f"{person.tokens:,}", "user__id__exact", person.pk)

    @admin.display(ordering=Coalesce("cost", 0.0))
    def cost_today(self, person: Any) -> str:
        return dollars(person.cost or 0)

    @admin.display(ordering="stored")
    def store_size(self, person: Any) -> str:
        return filesizeformat(person.stored)


def _total_of_each_person(rows: QuerySet[Any], owner_field: str, amount: Any) -> Coalesce:
    own_rows = rows.filter(**{owner_field: OuterRef("pk")}).order_by().values(owner_field)
    total = Subquery(own_rows.annotate(total=amount).values("total"))
    return Coalesce(total, 0, output_field=BigIntegerField())


def _invitation(request: HttpRequest, person: User) -> str:
    encoded_id = urlsafe_base64_encode(str(person.pk).encode())
    path = reverse("invitation", args=[encoded_id, sign_ins.new_invitation_token(person)])
    if settings.ODA_PUBLIC_URL:
        return urljoin(settings.ODA_PUBLIC_URL, path)
    return request.build_absolute_uri(path)
