"""Commits and pushes what a turn of Fix failing checks changed. After any doubt it leaves that to the person."""

from contextlib import suppress

from review_app.diffs import file_history, ranges, running_later
from review_app.diffs.file_history import By, Event
from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from review_app.models import ChangeSet, Restore
from review_app.state import State
from sessions_app.actions.forges import fixing
from sessions_app.actions.git import commit_drafts, commits, places, pushes, runs
from sessions_app.models import GitRun, PullRequest, Session, Turn
from sessions_app.sandbox.secrets import mask_for_others

USUAL_MESSAGE = "Fix failing checks"


def commit_and_push(pull: PullRequest, turn: Turn) -> None:
    chat = pull.chat
    try:
        keys = _keys_to_commit(pull, turn)
        message = _message(chat, keys)
        with runs.carried_out(_begin(pull, GitRun.Kind.COMMIT, message)) as progress:
            commits.commit(progress, keys)
        checkout = places.on_branch(places.access_for(chat))
        if checkout.git.line("rev-parse", f"{checkout.head}^") != pull.head:
            raise Refusal("The branch got another commit meanwhile, so nothing was pushed.")
        with runs.carried_out(_begin(pull, GitRun.Kind.PUSH)) as progress:
            pushes.push(progress, checkout.position)
    except Refusal as refusal:
        # The other lines are git's or a hook's output, which Commit shows when it is tried again.
        fixing.stop(pull, mask_for_others(chat)(str(refusal).partition("\n")[0]))


def _keys_to_commit(pull: PullRequest, turn: Turn) -> list[str]:
    chat = pull.chat
    if turn.state != Turn.State.COMPLETED:
        raise Refusal("Its turn did not complete.")
    if chat.current_version().path_turns().last() != turn:
        raise Refusal("The chat has gone on since its turn, so the fix is yours to commit.")
    plan = commits.plan(chat)
    if not fixing.is_at_head(pull, plan.checkout):
        raise Refusal("The checkout has moved to another commit, so nothing was pushed.")
    items = {item.path: item for item in plan.chosen(None)}
    changed = ranges.combined([turn.change_set]) if turn.change_set else []
    files = [file for diff in changed for file in diff.as_recorded if file.path in items]
    if not files:
        raise Refusal("The agent changed nothing that could be committed.")
    histories = file_history.load(ChangeSet.objects.filter(pk=turn.change_set_id or 0), Restore.objects.none())
    if not all(_is_agents_alone(histories[file.path], items[file.path].on_disk) for file in files):
        raise Refusal("Files were also changed outside its turn's steps, perhaps by you. Review them first.")
    if running_later.among(plan.checkout.root, files):
        raise Refusal("The fix changes a file that runs outside the sandbox, such as a workflow. Review it first.")
    if any(_may_add_secret(chat, file) for file in files):
        raise Refusal("The fix holds a secret, or a file that Oda cannot look through. Review it first.")
    return [items[file.path].key for file in files]


def _is_agents_alone(events: list[Event], now: State) -> bool:
    """In a worktree, the person's own edits count as the chat's work too, and must not be pushed unasked."""
    following = [*(event.before for event in events[1:]), now]
    is_unbroken = all(event.after.same(state) for event, state in zip(events, following, strict=True))
    return is_unbroken and all(event.by != By.SOMEONE_ELSE for event in events)


def _may_add_secret(chat: Session, file: FileDiff) -> bool:
    if file.sides is None:
        return file.after.exists
    before, after = (side.decode(errors="replace").splitlines() for side in file.sides)
    old_lines = set(before)
    added = "\n".join(line for line in after if line not in old_lines)
    return mask_for_others(chat)(added) != added


def _message(chat: Session, keys: list[str]) -> str:
    with suppress(Refusal):
        return commit_drafts.draft(chat, keys, in_folder=False) or USUAL_MESSAGE
    return USUAL_MESSAGE


def _begin(pull: PullRequest, kind: GitRun.Kind, message: str = "") -> GitRun:
    if not PullRequest.objects.filter(pk=pull.pk, is_fixing=True).exists():
        raise Refusal("It was turned off.")
    return runs.begin(pull.chat, kind, message=message)
