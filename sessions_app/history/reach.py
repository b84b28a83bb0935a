"""Which chats a chat may read: itself, and its owner's others in the same workspace path, as written."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from review_app.errors import Refusal
from sessions_app.models import Session

NOT_FOUND = "session was not found"
OUTSIDE = "session target is outside the caller workspace"


@dataclass(frozen=True)
class Reach:
    caller_id: UUID
    owner_id: int
    workspace_path: str | None

    @classmethod
    def of(cls, caller: Session) -> "Reach":
        # Read afresh: an administrator may have taken the workspace away since the turn began.
        row = Session.objects.filter(pk=caller.pk).values_list("owner_id", "workspace__path").first()
        if row is None:
            raise Refusal(NOT_FOUND)
        return cls(caller.pk, *row)

    @property
    def owned(self) -> QuerySet[Session]:
        """The chats whose existence may be admitted. Another owner's cannot be told from a missing one."""
        return Session.objects.filter(owner_id=self.owner_id)

    @property
    def chats(self) -> QuerySet[Session]:
        if self.workspace_path is None:
            return self.owned.filter(pk=self.caller_id)
        return self.owned.filter(workspace__path=self.workspace_path)

    def target(self, session_id: str | None) -> UUID:
        """The chat that a lookup names, or the caller if it names none."""
        try:
            chat_id = UUID(session_id.strip()) if session_id else self.caller_id
        except ValueError:
            raise Refusal(NOT_FOUND) from None
        if self.chats.filter(pk=chat_id).exists():
            return chat_id
        if self.owned.filter(pk=chat_id).exists():
            raise Refusal(OUTSIDE)
        raise Refusal(NOT_FOUND)
