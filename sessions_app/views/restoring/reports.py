"""A chat's restores, and what can be done from their reports. They can be reached from every version."""

from collections.abc import AsyncIterator
from pathlib import Path
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_POST

from review_app import visible
from review_app.diffs.ranges import FileDiff
from review_app.errors import FileRefusal
from review_app.models import Restore, RestoredFile
from review_app.restoring import items, restore_plan
from review_app.state import State
from review_app.storage import copies, store
from review_app.storage.streaming import PIECE_BYTES
from sessions_app.actions.files import restores
from sessions_app.executors import in_thread
from sessions_app.models import Entry, Version
from sessions_app.views.access import version_for
from sessions_app.views.review import comparisons
from sessions_app.views.review.tabs import tab

REPORTS_A_PAGE = 20
NAMES_IN_A_WHOLE_REPORT = 2000


@require_GET
@tab
def listed(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    notes = version.session.entries.exclude(restore=None).select_related("restore", "version").order_by("-seq")
    page = Paginator(notes, REPORTS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "restoring/list.html", {"chat": version.session, "version": version, "notes": page})


@require_GET
@tab
def whole(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    context = {"chat": version.session, "version": version, "notes": [_note(version, seq)]}
    return render(request, "restoring/list.html", context | {"names": NAMES_IN_A_WHOLE_REPORT})


@require_POST
def undo(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    restores.undo(version, _restore(version, seq))
    return _redrawn(request, version, seq)


@require_POST
def restore_the_rest(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    restores.restore_the_rest(version, _restore(version, seq))
    return _redrawn(request, version, seq)


@require_POST
def bring_back(request: HttpRequest, chat_id: UUID, number: int, seq: int, file_id: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    restores.bring_back_anyway(version, _file(version, seq, file_id))
    return _redrawn(request, version, seq)


@require_GET
@tab
def kept_copy(request: HttpRequest, chat_id: UUID, number: int, seq: int, file_id: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    file = _file(version, seq, file_id)
    diff = _against_disk(version, file)
    context = comparisons.first_rows(diff, f"{request.path}rows/", {})
    return render(request, "restoring/kept_copy.html", context | {"file": file, "exists": _overwritten(file).exists})


@require_GET
def kept_copy_rows(request: HttpRequest, chat_id: UUID, number: int, seq: int, file_id: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    file = _file(version, seq, file_id)
    diff = _against_disk(version, file)
    return comparisons.respond(request, diff, {})


@require_GET
def download_kept_copy(request: HttpRequest, chat_id: UUID, number: int, seq: int, file_id: int) -> HttpResponseBase:
    version = version_for(request, chat_id, number)
    file = _file(version, seq, file_id)
    kept = _overwritten(file)
    disposition = content_disposition_header(True, visible.line(file.name.rpartition("/")[2]))
    headers = {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}
    if (content := store.fetch(version.session.owner_id, kept)) is not None:
        return HttpResponse(content, headers=headers)
    copy = copies.files_of(version.session.owner_id, [kept]).get(kept.digest)
    if copy is None or not copy.exists():
        raise FileRefusal("download", file.name, items.RETIRED)
    return StreamingHttpResponse(_pieces_of(copy), headers=headers)


async def _pieces_of(path: Path) -> AsyncIterator[bytes]:
    """Under ASGI, Django would read a plain file's pieces all at once."""
    with path.open("rb") as file:
        while piece := await in_thread(file.read, PIECE_BYTES):
            yield piece


def _against_disk(version: Version, file: RestoredFile) -> FileDiff:
    access = restores.access_to_files_of(version.session, file.restore)
    return restore_plan.against_disk(version.session.owner_id, access, file.path, _overwritten(file))


def _overwritten(file: RestoredFile) -> State:
    """What the restore overwrote or, where it skipped the file, what it would have written."""
    return file.seen if file.written else file.target


def _note(version: Version, seq: int) -> Entry:
    return get_object_or_404(version.session.entries.exclude(restore=None).select_related("restore"), seq=seq)


def _restore(version: Version, seq: int) -> Restore:
    """A branch shows the reports that it was copied with, but they stay the other chat's to act on."""
    return get_object_or_404(Restore, pk=_note(version, seq).restore_id, chat_key=version.session_id)


def _file(version: Version, seq: int, file_id: int) -> RestoredFile:
    return get_object_or_404(_restore(version, seq).files, pk=file_id, git_part="")


def _redrawn(request: HttpRequest, version: Version, seq: int) -> HttpResponse:
    context = {"chat": version.session, "version": version, "entry": _note(version, seq)}
    return render(request, "restoring/report.html", context)
