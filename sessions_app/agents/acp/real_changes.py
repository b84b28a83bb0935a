"""The cards of another agent's edits, from the files. An agent reports an overwrite as a new file, or not at all."""

from contextlib import suppress

from review_app.access import Access
from review_app.errors import Refusal
from review_app.models import SeenChange
from review_app.storage import store
from review_app.storage.files import open_regular, resolve
from sessions_app.agents.acp.calls import Call
from sessions_app.models import Step
from sessions_app.tools.base import Card
from sessions_app.tools.files.change_card import ChangeCard


def proposed(call: Call, access: Access) -> Card | None:
    """Returns the card of an edit that waits for approval, against the file as it is."""
    if len(call.diffs) == 1 and not call.diffs[0].old_text:
        with suppress(Refusal, OSError), open_regular(access, resolve(access, call.paths[0])) as file:
            return ChangeCard.replacing(file, (call.diffs[0].new_text or "").encode(errors="replace"))
    return call.card()


def scanned(call: Call, step: Step) -> Card | None:
    """Returns the card of an edit as the scan after it saw it. Without the old text there is none."""
    seen = list(SeenChange.objects.filter(command__step_key=step.pk, is_edit=True))
    if not seen or (call.diffs and not seen[0].before.exists):
        return call.card()
    sides = (seen[0].before, seen[-1].after)
    before, after = (store.fetch(step.turn.session.owner_id, side) if side.was_read else None for side in sides)
    if not seen[0].before.exists:
        return None if after is None else ChangeCard.between(None, after)
    return None if before is None or after is None else ChangeCard.between(before, after)
