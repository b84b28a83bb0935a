"""How an agent is told where a text comes from, when it is not simply the person's prompt."""

from sessions_app.models import Entry
from sessions_app.models.payloads import MessageKind

FROM_ODA = "[A note from Oda, not from the user]\n"
SUMMARISED = "[The earlier part of this chat, summarised]\n"
PERSONS_COMMAND = "[The user ran the command after the ! in the shell, in this chat's sandbox. Its result:]\n"
OTHER_AGENTS_STEP = "[A step that another agent took in this chat, with its result. The user did not write this.]\n"
BY_MESSAGE_KIND: dict[str, str] = {
    MessageKind.STEERING: "[Sent while you were working]\n",
    MessageKind.REMINDER: "[The reminder that you set is due]\n",
}


def heading_of(entry: Entry) -> str:
    if entry.type == Entry.Type.NOTE:
        return FROM_ODA
    if entry.type == Entry.Type.SUMMARY:
        return SUMMARISED
    return BY_MESSAGE_KIND.get(entry.as_message.kind, "")
