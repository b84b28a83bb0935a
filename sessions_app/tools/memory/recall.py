"""What a chat is told of the person's notes.

Its instructions hold them as they were at its first turn, and never change, since a provider caches that prefix.
Later changes reach it at the end of the conversation.
"""

from sessions_app.models import Memory, Session

Notes = dict[str, str]
"""Each note's text, by its id."""

TOOL_NAMES = ("remember", "forget")
AS_AT_FIRST = "Your memory is again as this chat began with it."


def memory_section(chat: Session) -> str:
    """Returns the chat's memory notes as a section of the system prompt, or "" if it has none."""
    if not chat.first_memories:
        return ""
    return f"Your memory: notes from earlier chats with this user, by number.\n{_listed(chat.first_memories)}"


def changes_since_the_beginning(chat: Session) -> str:
    """Empty where there are none. The chat's first turn fixes its beginning."""
    now = {str(note.pk): note.text for note in Memory.objects.holding_in(chat)}
    if chat.first_memories is None:
        chat.first_memories = now
        chat.save(update_fields=["first_memories"])
    if now == chat.first_memories:
        return ""
    lines = ["Your memory has changed since this chat began. This replaces all that was said of that before."]
    if gone := [number for number in chat.first_memories if number not in now]:
        lines.append(f"These notes no longer hold: {', '.join(gone)}.")
    if new := {number: text for number, text in now.items() if chat.first_memories.get(number) != text}:
        lines.append(f"These are new or reworded:\n{_listed(new)}")
    return "\n".join(lines)


def _listed(notes: Notes) -> str:
    return "\n".join(f"[{number}] {text}" for number, text in notes.items())
