"""Pushes a chat's branch, and opens its pull request or finds the one that is open."""

from collections.abc import Callable
from dataclasses import dataclass

from review_app.errors import Refusal
from review_app.fields import storable
from review_app.git.branch_summary import BranchSummary
from sessions_app import record
from sessions_app.actions.forges import connections, targets
from sessions_app.actions.forges.drafts import Description
from sessions_app.actions.forges.targets import Target
from sessions_app.actions.git import places, pushes
from sessions_app.actions.git.runs import Progress
from sessions_app.forges.base import Branch, Pull
from sessions_app.forges.errors import Missing

TITLE_CHARACTERS = 255
DESCRIPTION_CHARACTERS = 60_000


@dataclass(frozen=True)
class Outcome:
    pull_request: int
    url: str
    is_new: bool


def push_and_open(
    progress: Progress, shown: str, describe: Callable[[Target, BranchSummary], Description], base: str = ""
) -> Outcome:
    """`shown` is the branch's position as the person saw it. `describe` is called only for a new pull request."""
    target = targets.of(progress.run.chat)
    with connections.using(target.connection) as forge:
        pull = forge.find_open(target.project, target.source)
        is_new = pull is None
        if pull:
            pushes.push(progress, shown)
        else:
            into = Branch(target.project, base or target.usual_base(forge))
            summary = target.summary(into.name)
            try:
                forge.head_of(into)
            except Missing:
                raise Refusal(f"{into.project} has no branch {into.name}. Name another to merge into.") from None
            description = _checked(describe(target, summary))
            pushes.push(progress, shown)
            pull = forge.open(target.source, into, description.title, description.text)
    _follow(target, pull, is_new=is_new)
    return Outcome(pull.number, pull.url, is_new)


def _checked(description: Description) -> Description:
    title = " ".join(storable(description.title).split())
    if not title:
        raise Refusal("The title is empty. Write one first.")
    if len(title) > TITLE_CHARACTERS:
        raise Refusal(f"The title is longer than {TITLE_CHARACTERS} characters. Shorten it.")
    if len(description.text) > DESCRIPTION_CHARACTERS:
        raise Refusal(f"The description is longer than {DESCRIPTION_CHARACTERS:,} characters. Shorten it.")
    return Description(title, storable(description.text))


def _follow(target: Target, pull: Pull, *, is_new: bool) -> None:
    chat = target.chat
    with record.locked(chat):
        _, is_added = chat.pull_requests.update_or_create(
            site=target.connection.site,
            project=target.project,
            number=pull.number,
            defaults=pull.as_fields | {"branch": storable(target.source.name)},
        )
        if is_added:
            places.note(chat, f"{'Opened' if is_new else 'Following'} pull request #{pull.number}: {pull.url}")
