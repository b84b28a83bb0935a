"""Tokens, cost and disk: a row for each person and day, and totals both ways."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat
from django.template.response import TemplateResponse

from sessions_app.admin.base import ForStaff
from sessions_app.models import DailyUsage
from sessions_app.runner import disk_usage

DAYS_SHOWN = 31
SIZES = ("store_bytes", "copy_bytes", "folder_bytes")


class DailyUsageAdmin(ForStaff[DailyUsage]):
    list_display = ["day", "user", "token_count", "cost_in_dollars", "store", "safety_copies", "folders"]
    list_display_links = None
    list_filter = ["user", "day"]
    list_select_related = ["user"]
    date_hierarchy = "day"
    search_fields = ["user__username"]
    ordering = ["-day", "-tokens"]
    actions = ["measure_disk"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        if isinstance(response, TemplateResponse) and response.context_data and "cl" in response.context_data:
            chosen = response.context_data["cl"].queryset
            response.context_data["totals"] = {"Person": list(_by_person(chosen)), "Day": list(_by_day(chosen))}
        return response

    @admin.action(description="Measure these people's disk now", permissions=["superuser"])
    def measure_disk(self, request: HttpRequest, rows: QuerySet[DailyUsage]) -> None:
        for user in User.objects.filter(pk__in=rows.values("user")):
            disk_usage.measure(user)
        self.message_user(request, "Today's rows hold the new sizes.")

    @admin.display(description="tokens", ordering="tokens")
    def token_count(self, row: DailyUsage) -> str:
        return f"{row.tokens:,}"

    @admin.display(description="cost", ordering="cost")
    def cost_in_dollars(self, row: DailyUsage) -> str:
        return dollars(row.cost)

    @admin.display(ordering="store_bytes")
    def store(self, row: DailyUsage) -> str:
        return _size(row.store_bytes)

    @admin.display(ordering="copy_bytes")
    def safety_copies(self, row: DailyUsage) -> str:
        return _size(row.copy_bytes)

    @admin.display(ordering="folder_bytes")
    def folders(self, row: DailyUsage) -> str:
        return _size(row.folder_bytes)


def dollars(amount: float) -> str:
    if 0 < amount < 0.01:
        return "under $0.01"
    return f"${amount:,.2f}"


def _by_person(rows: QuerySet[DailyUsage]) -> Iterator[list[str]]:
    """Tokens and cost add up over the days. Disk does not, so it is the latest that was measured."""
    measured = rows.filter(user=OuterRef("user"), store_bytes__isnull=False).order_by("-day")
    store, copies, folders = (Subquery(measured.values(size)[:1]) for size in SIZES)
    sums = rows.values("user", "user__username").annotate(all_tokens=Sum("tokens"), all_cost=Sum("cost"))
    for total in sums.annotate(store=store, copies=copies, folders=folders).order_by(
        "-all_cost", "-all_tokens", "user__username"
    ):
        yield _cells(total["user__username"], total)


def _by_day(rows: QuerySet[DailyUsage]) -> Iterator[list[str]]:
    store, copies, folders = (Sum(size) for size in SIZES)
    sums = rows.values("day").annotate(
        all_tokens=Sum("tokens"), all_cost=Sum("cost"), store=store, copies=copies, folders=folders
    )
    for total in sums.order_by("-day")[:DAYS_SHOWN]:
        yield _cells(total["day"].isoformat(), total)


def _cells(label: str, total: Any) -> list[str]:
    sizes = [_size(total[kind]) for kind in ("store", "copies", "folders")]
    return [label, f"{total['all_tokens']:,}", dollars(total["all_cost"]), *sizes]


def _size(size: int | None) -> str:
    if size is None:
        return "not measured"
    return filesizeformat(size)
