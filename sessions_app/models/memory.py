"""Notes that every later chat starts with."""

from typing import Self

from django.contrib.auth.models import User
from django.db import models, transaction
from django.utils import timezone

from review_app.errors import Refusal
from review_app.fields import FreeText, storable
from sessions_app.models.account import Account
from sessions_app.models.chat import Session

EVERYWHERE = ""
NOTE_CHARACTERS = 2000
BYTES_A_CHAT = 16_000


class MemoryQuerySet(models.QuerySet["Memory"]):
    def holding_in(self, chat: Session) -> Self:
        paths = [EVERYWHERE]
        if chat.workspace:
            paths.append(chat.workspace.path)
        return self.filter(owner=chat.owner_id, workspace_path__in=paths).order_by("pk")


class Memory(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="memories")
    # A path, so that the notes outlast a workspace that is taken off the list and added again.
    workspace_path = models.CharField(max_length=1024, blank=True, help_text="Empty for all workspaces.")
    text = FreeText()
    chat = models.ForeignKey(Session, models.SET_NULL, null=True, blank=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    objects = MemoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "memories"

    def __str__(self) -> str:
        return self.text

    def keep(self) -> None:
        """Saves it, or refuses it when a chat could not start with all its notes."""
        self.text = as_note(self.text)
        with transaction.atomic():
            # Notes that are written at the same moment must count each other.
            Account.objects.select_for_update().filter(pk=self.owner_id).first()
            self._require_room()
            self.save()

    def _require_room(self) -> None:
        sizes = {EVERYWHERE: 0, self.workspace_path: 0}
        for note in Memory.objects.filter(owner=self.owner_id).exclude(pk=self.pk):
            sizes[note.workspace_path] = sizes.get(note.workspace_path, 0) + len(note.text.encode())
        used = sizes.pop(EVERYWHERE)
        if self.workspace_path == EVERYWHERE:
            used += max(sizes.values(), default=0)
        else:
            used += sizes[self.workspace_path]
        if used + len(self.text.encode()) > BYTES_A_CHAT:
            raise Refusal(
                "Memory is full: a chat starts with at most 16 KB of notes, and this one would pass that. "
                "Shorten or remove another note first."
            )


def as_note(text: str) -> str:
    """On one line, so that no note can pose as another, or as more of the instructions."""
    line = " ".join(storable(text).split())
    if not line:
        raise Refusal("The note is empty. Write what Oda should remember.")
    if len(line) > NOTE_CHARACTERS:
        raise Refusal(f"The note has {len(line):,} characters. Shorten it to {NOTE_CHARACTERS:,}.")
    return line
