"""What the agent in the terminal knows of its chat, and what it has yet to be told."""

from collections.abc import Sequence
from pathlib import Path

from django.db.models import QuerySet

from sessions_app.agents import frames, programs
from sessions_app.agents.acp import transcript
from sessions_app.agents.terminal.dialect import LATEST, Dialect
from sessions_app.models import Entry, Session, Turn, Version
from sessions_app.models.other_agents import AgentConversation
from sessions_app.record.new_entry import with_comments

FROM_THE_PAGE = "[From the user, who wrote this on Oda's review page. Act on it as on their own prompt.]\n"


def resumed(
    chats: QuerySet[Session], folder: Path, dialect: type[Dialect], arguments: Sequence[str]
) -> AgentConversation | None:
    """Returns the record of the conversation that the program's arguments go on with, if these chats have one."""
    wanted = dialect.resumed_by(arguments)
    known = AgentConversation.objects.filter(chat__in=chats, chat__parent=None).order_by("-pk")
    fitting = (
        known.filter(folder=str(folder.resolve()), is_fork=False) if wanted == LATEST else known.filter(name=wanted)
    )
    return next((each for each in fitting if programs.started_by(each.command) is dialect.program), None)


class Conversation:
    def __init__(self, chat: Session, command: str, earlier: AgentConversation | None) -> None:
        """`command` is that of the same agent over ACP, which can go on with the conversation."""
        assert chat.checkout
        self.name = earlier.name if earlier else ""
        self.command = command
        self._chat = chat
        self._folder = str(chat.checkout.resolve())
        self._told_through = earlier.told_through if earlier else 0
        self._own_turns: set[int] = set()
        self._has_left_the_path = False

    def words_for(self, turn: Turn) -> str:
        """Returns all that the agent has not been told, up to the start of this turn. That counts as telling it."""
        version = turn.version
        untold = self._untold(version)
        earlier = [entry for entry in untold if entry.seq < turn.seq]
        parts = [*self._about_another_version(version), *_as_transcript(earlier), words_of(untold[len(earlier) :])]
        self._told_through = version.path_entries().latest("seq").seq
        return "\n\n".join(filter(None, parts))

    def note_start(self) -> None:
        """Nobody knows what it keeps of a turn that never ends."""
        AgentConversation.objects.filter(chat__owner=self._chat.owner_id, name=self.name).delete()

    def note_end(self, turn: Turn) -> None:
        self._own_turns.add(turn.pk)
        self.note_start()
        if self.name and not self._has_left_the_path and not self._untold(turn.version):
            last = turn.version.path_entries().latest("seq").seq
            self._chat.agent_conversations.create(
                command=self.command, folder=self._folder, name=self.name, told_through=last
            )

    def _untold(self, version: Version) -> list[Entry]:
        entries = transcript.untold(version, self._told_through)
        return [entry for entry in entries if entry.turn_id not in self._own_turns]

    def _about_another_version(self, version: Version) -> list[str]:
        if not self._told_through or version.path_entries().filter(seq=self._told_through).exists():
            return []
        self._has_left_the_path = True
        known = version.path_entries().filter(type=Entry.Type.MESSAGE, seq__lte=self._told_through).last()
        kept = f"what followed the turn that began “{known.typed_text[:200]}”" if known else "all earlier turns"
        return [f"{frames.FROM_ODA}The user has rewound this chat in Oda. Disregard {kept}."]


def words_of(entries: Sequence[Entry]) -> str:
    """Of a prompt that was typed in the terminal, only the comments are new to the agent."""
    parts = []
    for entry in entries:
        if entry.type != Entry.Type.MESSAGE:
            parts += _texts_of([entry])
        elif not entry.as_message.is_reported:
            parts.append(FROM_THE_PAGE + "\n".join(_texts_of([entry])).removeprefix(frames.heading_of(entry)))
        elif entry.as_message.comments:
            parts.append(FROM_THE_PAGE + with_comments("", entry.as_message.comments))
    return "\n\n".join(parts)


def _as_transcript(entries: Sequence[Entry]) -> list[str]:
    if all(entry.type == Entry.Type.NOTE for entry in entries):
        return _texts_of(entries)
    return [block["text"] for block in transcript.blocks_for(entries, [], takes_pictures=False)]


def _texts_of(entries: Sequence[Entry]) -> list[str]:
    return [block["text"] for block in transcript.blocks_for([], entries, takes_pictures=False)]
