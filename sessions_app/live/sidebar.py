"""The list of chats, by workspace."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from sessions_app.models import Approval, Session, Turn, Workspace

LISTED = 60
UNITS = (("y", 365 * 86400), ("w", 7 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


@dataclass(frozen=True)
class ChatRow:
    id: UUID
    title: str
    pinned: bool
    versions: int
    age: str
    state: str
    """approval, running, ended (since the person last looked), or nothing."""


@dataclass(frozen=True)
class Group:
    workspace: Workspace | None
    chats: list[ChatRow]


def own_chats(user_id: int) -> QuerySet[Session]:
    """Without helper chats, and without those that were opened and never used."""
    chats = Session.objects.filter(Q(last_seq__gt=0) | ~Q(title=""), owner=user_id, parent=None)
    return chats.order_by("-pinned", "-updated")


def groups(user_id: int) -> list[Group]:
    running = Exists(Turn.objects.filter(session=OuterRef("pk"), state=Turn.State.RUNNING))
    waiting = set(
        Approval.objects.filter(answer="", step__turn__session__owner=user_id).values_list(
            "step__turn__session", flat=True
        )
    )
    workspaces = Workspace.objects.filter(owner=user_id).order_by("-created")
    found: dict[int | None, Group] = {workspace.pk: Group(workspace, []) for workspace in workspaces}
    for chat in own_chats(user_id).filter(archived=False).annotate(running=running)[:LISTED]:
        unseen = chat.open_until and chat.updated > chat.open_until
        state = "approval" if chat.pk in waiting else "running" if chat.running else "ended" if unseen else ""
        row = ChatRow(chat.pk, str(chat), chat.pinned, chat.version_count, age(chat.updated), state)
        found.setdefault(chat.workspace_id, Group(None, [])).chats.append(row)
    return list(found.values())


def age(moment: datetime) -> str:
    seconds = int((timezone.now() - moment).total_seconds())
    return next((f"{seconds // size}{unit}" for unit, size in UNITS if seconds >= size), "now")
