"""The dialog in which the person chooses what to put back, for a rewind, an edit or a version's files."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import retarget

from review_app.models import Consent, Restore
from review_app.restoring import selection
from review_app.restoring.items import Group, RestoreItem
from review_app.restoring.selection import Selection
from sessions_app.actions.files import restore_previews, restores
from sessions_app.actions.files.restore_previews import RestorePreview
from sessions_app.actions.rewinding import versions
from sessions_app.models import Account
from sessions_app.views.access import account_of, version_for
from sessions_app.views.responses import go_to
from sessions_app.views.review import comparisons


def ask(request: HttpRequest, planned: RestorePreview, context: dict[str, Any]) -> HttpResponse:
    """`context` has what the form must send back. Its `preview_url` and `folder_url` default to below this address."""
    addresses = {"preview_url": f"{request.path}preview/", "folder_url": f"{request.path}folder/"}
    sections = selection.sections(planned.items)
    consents = {section.consent for section in sections}
    is_use = planned.kind == Restore.Kind.USE
    with_commands = is_use or account_of(request).undoes_commands
    ticked = [Consent.STEPS, Consent.COMMANDS] if with_commands else [Consent.STEPS]
    groups = {group: [section for section in sections if section.group == group] for group in Group}
    context = addresses | context
    context |= {
        "is_use": is_use,
        "problems": planned.problems,
        "by_steps": groups[Group.FILE_STEPS],
        "by_commands": groups[Group.COMMANDS],
        "by_others": groups[Group.REST],
        "any_ticked": not consents.isdisjoint(ticked),
        "ticked_consents": ticked,
        "outcome": _outcome(planned.items, ticked),
    }
    return retarget(render(request, "restoring/dialog.html", context), "#dialog")


def _outcome(items: list[RestoreItem], ticked: list[Consent]) -> str:
    """Says what the ticks will do. static/js/chat/restoring.js says it again when they change."""

    def in_words(some: list[RestoreItem]) -> list[str]:
        count = sum(item.file_count for item in some)
        in_git = sum(item.is_git_state for item in some)
        parts = [(count, f"{count:,} file{pluralize(count)}"), (in_git, f"{in_git:,} change{pluralize(in_git)} in git")]
        return [words for number, words in parts if number]

    back = " and ".join(in_words([item for item in items if item.consent in ticked])) or "nothing"
    left = " and ".join(in_words([item for item in items if item.consent not in ticked]))
    return f"Oda will restore {back}, and leave {left}." if left else f"Oda will restore {back}."


def answer_in(request: HttpRequest) -> Selection | None:
    """None if the person asked for no restore at all."""
    if "remember_commands" in request.POST:
        Account.objects.filter(pk=account_of(request).pk).update(undoes_commands="commands" in request.POST)
    ticked = request.POST.getlist("file")
    if not ticked and "restore" not in request.POST:
        return None
    return Selection(ticked, shown=request.POST.getlist("shown"))


@require_POST
def use(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    chosen = None
    if "confirmed" in request.POST:
        chosen = answer_in(request)
    elif (planned := restore_previews.as_version_left(version)).items:
        return ask(request, planned, {"version": version})
    if chosen:
        restores.use_files_of(version, chosen)
    else:
        versions.switch(version)
    return go_to(request, version.get_absolute_url())


@require_GET
def preview(request: HttpRequest, chat_id: UUID, number: int, seq: int | None = None) -> HttpResponse:
    return show_comparison(request, _preview(request, chat_id, number, seq))


@require_GET
def folder(request: HttpRequest, chat_id: UUID, number: int, seq: int | None = None) -> HttpResponse:
    return show_folder(request, _preview(request, chat_id, number, seq))


def show_comparison(request: HttpRequest, planned: RestorePreview) -> HttpResponse:
    key = request.GET.get("key", "")
    return comparisons.respond(request, planned.preview(key), {"key": key})


def show_folder(request: HttpRequest, planned: RestorePreview) -> HttpResponse:
    found = selection.find_folder(planned.items, request.GET.get("key", ""))
    if found is None:
        raise Http404
    addresses = {"preview_url": request.path.removesuffix("folder/") + "preview/", "folder_url": request.path}
    return render(request, "restoring/rows.html", {"folder": found} | addresses)


def _preview(request: HttpRequest, chat_id: UUID, number: int, seq: int | None) -> RestorePreview:
    """With `seq`, for the restore to that message."""
    version = version_for(request, chat_id, number)
    if seq is None:
        return restore_previews.as_version_left(version)
    return restore_previews.at_message(version, get_object_or_404(version.path_turns(), seq=seq))
