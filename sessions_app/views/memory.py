"""The page that lists a person's notes, and the Undo on a memory step's row."""

from django.core import serializers, signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from sessions_app.actions.conversation import memory_steps
from sessions_app.models import Memory
from sessions_app.models.memory import EVERYWHERE
from sessions_app.pages.rows import Row
from sessions_app.views.access import step_for, user_of, viewer_of
from sessions_app.views.pages import page
from sessions_app.views.responses import go_to


@require_GET
def listed(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    context = {
        "notes": user.memories.select_related("chat").order_by("workspace_path", "pk"),
        "workspaces": user.workspaces.order_by("path"),
    }
    return page(request, "memory/page.html", context)


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    place = request.POST.get("workspace", EVERYWHERE)
    if place not in [EVERYWHERE, *user.workspaces.values_list("path", flat=True)]:
        raise Refusal("That workspace is not on your list. Pick another.")
    Memory(owner=user, workspace_path=place, text=request.POST.get("text", "")).keep()
    return go_to(request, reverse("memory"))


@require_POST
def edit(request: HttpRequest, note_id: int) -> HttpResponse:
    note = get_object_or_404(user_of(request).memories, pk=note_id)
    note.text = request.POST.get("text", "")
    note.keep()
    # Reloading the page would take the Undo from a note that was deleted meanwhile.
    return render(request, "memory/note.html", {"note": note, "is_saved": True})


@require_POST
def delete(request: HttpRequest, note_id: int) -> HttpResponse:
    """The note's place then offers Undo. The page holds the note for that, since nothing of it stays stored."""
    note = get_object_or_404(user_of(request).memories, pk=note_id)
    copy = signing.dumps(serializers.serialize("json", [note]), salt=_salt(request))
    note.delete()
    return render(request, "memory/deleted.html", {"copy": copy})


@require_POST
def bring_back(request: HttpRequest) -> HttpResponse:
    try:
        (read,) = serializers.deserialize("json", signing.loads(request.POST.get("note", ""), salt=_salt(request)))
    except signing.BadSignature:
        raise Refusal("That note can no longer be brought back.") from None
    note = read.object
    assert isinstance(note, Memory)
    note.chat = user_of(request).chats.filter(pk__in=[note.chat_id]).first()
    note.keep()
    return go_to(request, reverse("memory"))


def _salt(request: HttpRequest) -> str:
    return f"deleted-note-{user_of(request).pk}"


@require_POST
def undo(request: HttpRequest, step_id: int) -> HttpResponse:
    step = step_for(request, step_id)
    memory_steps.undo(step)
    return render(request, "memory/undo.html", {"step": step, "row": Row(step, viewer_of(request, step.turn.session))})


urlpatterns = [
    path("settings/memory/", listed, name="memory"),
    path("settings/memory/add/", add, name="add_note"),
    path("settings/memory/undo/", bring_back, name="bring_back_note"),
    path("settings/memory/<int:note_id>/", edit, name="edit_note"),
    path("settings/memory/<int:note_id>/delete/", delete, name="delete_note"),
    path("steps/<int:step_id>/undo-memory/", undo, name="undo_memory_step"),
]
