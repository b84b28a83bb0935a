"""Takes back a change that the person picked in a review."""

from review_app.errors import Refusal
from review_app.ranges import FileDiff
from review_app.revert import prepare_file, prepare_hunk
from sessions_app.actions import restores, turns
from sessions_app.models import Version
from sessions_app.sandbox.policy import chat_access


def revert(version: Version, diff: FileDiff, hunk: int | None) -> None:
    """Without a hunk, the whole file."""
    chat = version.session
    # Asked again under the chat's lock. Asking first keeps a half-done turn's edits from passing for a conflict.
    turns.require_idle(chat, "reverting")
    access = chat_access(chat)
    if hunk is None:
        prepared = prepare_file(chat.owner_id, chat.pk, diff, access)
    else:
        prepared = prepare_hunk(chat.owner_id, chat.pk, diff, hunk, access)
    restores.revert(version, prepared)
    if skipped := prepared.report().skipped:
        raise Refusal(f'cannot revert "{diff.name}": {skipped[0][1]}')
