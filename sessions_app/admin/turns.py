from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize

from review_app.diffs import render
from review_app.diffs.ranges import FileDiff
from review_app.models import ChangedFile, ChangeSet, Kind
from review_app.storage import store
from sessions_app.admin.base import ForStaff, link, verbatim
from sessions_app.admin.retiring import retire
from sessions_app.admin.steps import READ_CHARACTERS, glimpse_of, with_start_of_result
from sessions_app.models import Entry, Turn
from sessions_app.pages.masked import Mask, MaskedDiff
from sessions_app.sandbox.secrets import mask_for_others
from sessions_app.views.masking import mask_secrets_of

FILES_A_PAGE = 20


class Changes(admin.SimpleListFilter):
    title = parameter_name = "changes"
    CONDITIONS: dict[str, dict[str, Any]] = {
        "kept": {"change_set__total_files__gt": 0, "change_set__retired": False},
        "retired": {"change_set__total_files__gt": 0, "change_set__retired": True},
        "none": {"change_set__total_files": 0},
        "incomplete": {"change_set__problem__gt": ""},
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name.capitalize()) for name in self.CONDITIONS]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Turn]) -> QuerySet[Turn]:
        return queryset.filter(**self.CONDITIONS.get(self.value() or "", {}))


class TurnAdmin(ForStaff[Turn]):
    list_display = ["__str__", "glimpse", "chat", "owner", "state", "changes", "start"]
    list_filter = ["session__owner", "state", Changes, "kind", "started"]
    search_fields = ["session__title", "session__owner__username", "error"]
    search_help_text = "By prompt, changed file, chat, owner or error."
    ordering = ["-pk"]
    actions = [retire]
    fields = ["chat", "version", "kind", "state", "started", "ended", "prompt", "answer", "error", "changes"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Turn]:
        start = _opening_entry().values(start=Left("text", READ_CHARACTERS, output_field=TextField()))
        turns = super().get_queryset(request).select_related("session__owner", "change_set")
        return turns.annotate(prompt_start=Subquery(start))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Turn], search_term: str
    ) -> tuple[QuerySet[Turn], bool]:
        found, _ = super().get_search_results(request, queryset, search_term)
        if search_term:
            files = ChangedFile.objects.filter(change_set=OuterRef("change_set"), name__icontains=search_term)
            found |= queryset.filter(Exists(files) | Exists(_opening_entry().filter(text__icontains=search_term)))
        return found, False

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        turn = kwargs["obj"]
        context["steps"] = list(with_start_of_result(turn.steps.order_by("pk")))
        for step in context["steps"]:
            step.result_start = glimpse_of(step.result_start, turn.session)
        mask_secrets_of(turn.session, request)
        if turn.change_set:
            mask = mask_for_others(turn.session)
            context |= _comparisons(turn.change_set, mask, request.GET.get("file", ""), request.GET.get("page"))
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description="prompt")
    def glimpse(self, turn: Turn) -> str:
        return glimpse_of(vars(turn)["prompt_start"] or "", turn.session)

    @admin.display(ordering="session__owner")
    def owner(self, turn: Turn) -> str:
        return turn.session.owner.username

    @admin.display(description="started (UTC)", ordering="started")
    def start(self, turn: Turn) -> str:
        return f"{turn.started:%Y-%m-%d %H:%M}"

    def chat(self, turn: Turn) -> str:
        return link(turn.session)

    def prompt(self, turn: Turn) -> str:
        return verbatim(turn.entries.filter(seq=turn.seq).values_list("text", flat=True).first() or "")

    def answer(self, turn: Turn) -> str:
        return verbatim(turn.last_answer())

    @admin.display(ordering="change_set__total_files")
    def changes(self, turn: Turn) -> str:
        card = turn.change_set
        if card and card.problem and not card.total_files:
            return "Not all recorded"
        if card is None or not card.total_files:
            return ""
        summary = f"{card.total_files} file{pluralize(card.total_files)}, +{card.added} -{card.removed}"
        if card.retired:
            return f"{summary}, retired"
        return summary


def _opening_entry() -> QuerySet[Entry]:
    return Entry.objects.filter(session=OuterRef("session"), seq=OuterRef("seq"))


def _comparisons(change_set: ChangeSet, mask: Mask, key: str, page_number: str | None) -> dict[str, Any]:
    """The first rows of each file on the page, or all the rows of the one file that `key` names."""
    is_one_file = key.isalnum()
    files = change_set.files.all()
    row_count: int | None = render.FIRST_ROWS
    if is_one_file:
        files = files.filter(key=key)
        row_count = None
    page = Paginator(files, FILES_A_PAGE).get_page(page_number)
    compared = [row for row in page if row.kind in (Kind.TEXT, Kind.BINARY) and not change_set.retired]
    states = [state for row in compared for state in (row.before, row.after)]
    contents = store.fetch_many(change_set.owner_id, states)
    diffs = [
        FileDiff(change_set.owner_id, row, scope="turn", retired=change_set.retired, contents=contents) for row in page
    ]
    diffs = [MaskedDiff(diff, mask) for diff in diffs]
    comparisons = [(diff, render.notices(diff), render.rows(diff, split=False, count=row_count)) for diff in diffs]
    return {"change_set": change_set, "page": page, "comparisons": comparisons, "one_file": is_one_file}
