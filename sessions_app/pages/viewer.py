"""Who is looking at a chat."""

from dataclasses import dataclass
from typing import Self

from sessions_app.models import Session


@dataclass(frozen=True)
class Viewer:
    """A chat's owner, or a colleague who reviews it.

    Templates ask what a viewer may do, never whether they are a reviewer. So a page that is drawn without a viewer
    shows nothing that is the owner's alone.
    """

    chat: Session
    user_id: int

    @classmethod
    def owner_of(cls, chat: Session) -> Self:
        return cls(chat, chat.owner_id)

    @property
    def is_owner(self) -> bool:
        return self.user_id == self.chat.owner_id

    @property
    def can_send(self) -> bool:
        """Whether they can send, edit, rewind and branch. Nobody can in a helper chat."""
        return self.is_owner and self.chat.parent_id is None
