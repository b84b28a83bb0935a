"""The gate of a process that outlasts its turn: another agent, or an MCP server."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sessions_app.models.hosts import Host
from sessions_app.sandbox.network import own_services
from sessions_app.sandbox.network.listed import HostList
from sessions_app.sandbox.network.outbound import Gate

of_running_turns: dict[UUID, Gate] = {}
"""By chat, for the turns that run in this process. The runner fills it in."""


@dataclass(frozen=True)
class ChatGate:
    """Leaves the decision to the chat's running turn. Between turns only what is listed gets through."""

    hosts: HostList
    own_hosts: Sequence[Host] = ()
    """Those that the program needs for itself, such as its provider. No row names them."""

    def admit(self, host: Host) -> Host | None:
        own = host.first_cover(self.own_hosts)
        if own and not own_services.includes(host):
            return own
        return self._deciding.admit(host)

    def note_reached(self, host: Host) -> None:
        if not host.first_cover(self.own_hosts):
            self._deciding.note_reached(host)

    @property
    def _deciding(self) -> Gate:
        chat = self.hosts.chat
        return of_running_turns.get(chat.pk, self.hosts) if chat else self.hosts
