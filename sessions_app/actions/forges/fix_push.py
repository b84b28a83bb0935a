"""Commits and pushes what a turn of Fix failing checks changed. After any doubt it leaves that to the person."""

from contextlib import suppress

from review_app.errors import Refusal
from review_app.leases import lease_end, renewing
from sessions_app.actions.forges import fix_guards, fixing
from sessions_app.actions.git import commit_drafts, commits, places, pushes, runs
from sessions_app.models import Entry, GitRun, PullRequest, Session, Turn
from sessions_app.sandbox.secrets import mask_for_publishing

USUAL_MESSAGE = "Fix failing checks"


def commit_and_push(pull: PullRequest, turn: Turn) -> None:
    """Call it with the pull request's push lease, which it gives up. After a crash, that lapses instead."""
    leased = PullRequest.objects.filter(pk=pull.pk).exclude(push_lease=None)
    try:
        with renewing(lambda: leased.update(push_lease=lease_end())):
            _commit_and_push(pull, turn)
    except Refusal as refusal:
        # The other lines are git's or a hook's output, which Commit shows when it is tried again.
        fixing.stop(pull, mask_for_publishing(pull.chat)(str(refusal).partition("\n")[0]))
    leased.update(push_lease=None)


def _commit_and_push(pull: PullRequest, turn: Turn) -> None:
    chat = pull.chat
    if turn.state != Turn.State.COMPLETED:
        raise Refusal("Its turn did not complete.")
    is_steered = turn.entries.filter(type=Entry.Type.MESSAGE, seq__gt=turn.seq).exists()
    if is_steered or chat.current_version().path_turns().last() != turn:
        raise Refusal("The chat has gone on since its turn began, so the fix is yours to commit.")
    plan = commits.plan(chat)
    if not fixing.is_at_head(pull, plan.checkout):
        raise Refusal("The checkout has moved to another commit, so nothing was pushed.")
    items = fix_guards.items_to_commit(plan, turn)
    keys = [item.key for item in items]
    with runs.carried_out(_begin(pull, GitRun.Kind.COMMIT, _message(chat, keys))) as progress:
        commits.commit(progress, keys)
    checkout = places.on_branch(plan.access)
    fix_guards.check_commit(chat, checkout, pull.head, items)
    with runs.carried_out(_begin(pull, GitRun.Kind.PUSH)) as progress:
        pushes.push(progress, checkout.position)


def _message(chat: Session, keys: list[str]) -> str:
    with suppress(Refusal):
        return mask_for_publishing(chat)(commit_drafts.draft(chat, keys, in_folder=False)) or USUAL_MESSAGE
    return USUAL_MESSAGE


def _begin(pull: PullRequest, kind: GitRun.Kind, message: str = "") -> GitRun:
    if not PullRequest.objects.filter(pk=pull.pk, is_fixing=True).exists():
        raise Refusal("It was turned off.")
    return runs.begin(pull.chat, kind, message=message)
