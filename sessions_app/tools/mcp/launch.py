"""All that a server is started with. A running server is started again when any of it changes."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self
from uuid import UUID

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.models import Account, McpServer, Mode, Session, Workspace
from sessions_app.sandbox import uncopied
from sessions_app.sandbox.policy import access_for, chat_access, home_of


@dataclass(frozen=True)
class Launch:
    server: McpServer
    owner_id: int
    access: Access | None
    """The sandbox of a command. An address has none."""
    chat_id: UUID | None = field(default=None, compare=False)
    settings: tuple[str, ...] = field(init=False, repr=False)
    """Rows are equal whenever their ids are, so these are what tells an edited server from the running one."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", (self.server.name, self.server.target, self.server.encrypted_secret))

    @classmethod
    def for_chat(cls, server: McpServer, chat: Session) -> Self:
        if server.is_http or chat.workspace_id is None:
            return replace(cls.without_workspace(server, Account.of(chat.owner), chat.mode), chat_id=chat.pk)
        return cls(server, chat.owner_id, uncopied.guarded(chat, chat_access(chat)), chat.pk)

    def is_current(self) -> bool:
        """Whether its chat would start the server the same way now."""
        with suppress(Session.DoesNotExist, McpServer.DoesNotExist, Refusal):
            chat = Session.objects.get(pk=str(self.chat_id), owner__is_active=True)
            server = McpServer.objects.get(pk=self.server.pk, enabled=True)
            return self.for_chat(server, chat) == self
        return False

    @classmethod
    def without_workspace(cls, server: McpServer, account: Account, mode: str = Mode.WORKSPACE_WRITE) -> Self:
        if server.is_http:
            return cls(server, account.user_id, None)
        folder = home_of(account) / ".tmp"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(server, account.user_id, access_for(account, Workspace(path=str(folder)), mode))
