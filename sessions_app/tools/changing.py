"""What `write` and `edit` share: the access check, the wider retry, and the journalled write."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from os.path import lexists
from pathlib import Path

from review_app import journal
from review_app.access import Access
from review_app.compare import step_change
from review_app.errors import Refusal
from review_app.files import digest, display, resolve
from review_app.models import ChangeSet
from sessions_app.threads import in_thread, uninterrupted
from sessions_app.tools import wider
from sessions_app.tools.base import Card, Result, TurnContext
from sessions_app.tools.text_files import digest_when_read, remember_read

# Code steps may change one file from several calls at once. Each must see what the one before it wrote.
_LOCKS = [threading.Lock() for _ in range(64)]


@dataclass(frozen=True)
class Target:
    access: Access
    path: Path
    version_id: int

    @property
    def name(self) -> str:
        return display(self.access.workspace, self.path)

    def digest_when_read(self) -> str | None:
        return digest_when_read(self.version_id, self.path)

    def stale(self, verb: str) -> Refusal:
        return Refusal(f'cannot {verb} "{self.name}": file changed since it was read\nre-read the file, then retry')


@dataclass(frozen=True)
class Change:
    content: bytes
    expected: str | None
    """The digest of what it replaces, or None for a new file."""
    compared_with: bytes | None
    message: str


Plan = Callable[[Target], Change]


async def change_file(context: TurnContext, retry: wider.Retry, name: str, verb: str, plan: Plan) -> Result:
    """`plan` looks at the file and works out the change, or raises a Refusal. It writes nothing."""
    access, version_id = context.access, context.turn.version_id
    path = await in_thread(resolve, access, name)
    if not access.may_write(path):
        widened = await wider.narrowest_for_writing(context, retry, path)
        if access.may_read(path):
            # Nobody should be asked to allow a change that would be refused anyway.
            await in_thread(plan, Target(access, path, version_id))
        await wider.ask_to_write(context, widened, path, overwrites=verb == "write" and await in_thread(lexists, path))
        access = widened
    target = Target(access, path, version_id)
    # A write that lands while the turn is being stopped must still be reported as made.
    return await uninterrupted(in_thread(_apply, await context.change_set(), context.step.pk, target, verb, plan))


def change_card(before: bytes | None, after: bytes) -> Card:
    card = step_change(before, after)
    card["line"] = card.pop("first_line")
    # A folded card shows four lines at each end, which must not all go to context.
    if changed := [index for index, (sign, _) in enumerate(card["lines"]) if sign != " "]:
        card["lines"] = card["lines"][max(changed[0] - 1, 0) : changed[-1] + 2]
    return card


def _apply(change_set: ChangeSet, step_key: int, target: Target, verb: str, plan: Plan) -> Result:
    with _LOCKS[hash(target.path) % len(_LOCKS)]:
        # The person allowed this path, not wherever a link made in the meantime might lead.
        if resolve(target.access, str(target.path)) != target.path:
            raise Refusal(f'cannot {verb} "{target.name}": its path was replaced by a link; check it, then retry')
        change = plan(target)
        card = change_card(change.compared_with, change.content) | {"path": str(target.path)}
        try:
            journal.write(
                change_set, target.access, target.path, change.content, expected=change.expected, step_key=step_key
            )
        except journal.Stale:
            raise target.stale(verb) from None
        remember_read(target.version_id, target.path, digest(change.content))
    return Result(change.message, card)
