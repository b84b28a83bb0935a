"""Names a worktree's branch: after its chat's title, or as the person says."""

from contextlib import suppress
from itertools import count

from django.utils.text import slugify

from review_app.errors import Refusal
from review_app.models import SeenChange
from review_app.repository import git_state, refs
from review_app.repository.refs import BRANCHES, REMOTES
from review_app.repository.running import GitFailed
from review_app.state import path_key
from review_app.storage.checkouts import held_for
from sessions_app import record
from sessions_app.forges import addresses
from sessions_app.models import PullRequest, Session, Worktree
from sessions_app.models.payloads import NoteKind
from sessions_app.record import announce
from sessions_app.runner import checkouts
from sessions_app.sandbox.git import git_in_worktree

PREFIX = "oda/"
WORDS = 5
CHARACTERS = 40
LONGEST_NAME = 200


def slug_of(text: str) -> str:
    text = addresses.ISSUE.sub(r"issue \2", text[:200])
    words = slugify(text).replace("_", "-").split("-")
    return "-".join(words[:WORDS])[:CHARACTERS].strip("-")


def follow_title(chat: Session) -> None:
    """Name the branch after the chat, once, and never after it was pushed. A busy worktree waits for a later call."""
    worktree = Worktree.objects.filter(chats=chat, takes_title=True, removed_at=None).first()
    slug = slug_of(chat.title)
    if worktree is None or chat.title_is_provisional or chat.parent_id or not slug or held_for(worktree.folder):
        return
    if worktree.branch.rpartition("-")[0] == PREFIX + slug:
        return
    known = refs.read(worktree.root, [BRANCHES, REMOTES]).commits
    if any(ref.startswith(REMOTES) and ref.endswith(f"/{worktree.branch}") for ref in known):
        return
    names = (f"{PREFIX}{slug}-{number}" if number > 1 else PREFIX + slug for number in count(1))
    with suppress(Refusal):
        rename(chat, next(name for name in names if not any(ref.endswith(f"/{name}") for ref in known)), shown=False)


def rename(chat: Session, name: str, *, shown: bool = True) -> None:
    if chat.worktree is None or chat.parent_id:
        raise Refusal("This chat has no worktree of its own. Open its menu again.")
    with checkouts.held_alone(chat, "renaming its branch", "the renaming of its branch"):
        worktree = chat.worktree
        worktree.refresh_from_db()
        old = worktree.branch
        if name != old:
            if PullRequest.objects.filter(chat__worktree=worktree, branch=old, state=PullRequest.State.OPEN).exists():
                raise Refusal("This branch has an open pull request, which would get no more pushes. Close it first.")
            _move(chat, old, name)
        vars(worktree).update(branch=name, takes_title=False)
        worktree.save(update_fields=["branch", "takes_title"])
        # A rewind must still find what the chat's commands did to the branch.
        old_path, path = (git_state.path_of(worktree.root, BRANCHES + branch) for branch in (old, name))
        SeenChange.objects.filter(key=path_key(old_path)).update(path=path, key=path_key(path))
        with record.locked(chat):
            note = record.note(NoteKind.GIT, f"This worktree's branch is now called {name}.", shown=shown)
            record.append(chat, chat.current_version().pk, [note])
    for other in worktree.chats.filter(parent=None):
        announce.changed(other)


def _move(chat: Session, old: str, name: str) -> None:
    git = git_in_worktree(chat)
    is_plain = name.isprintable() and len(name) <= LONGEST_NAME and not name.startswith(("-", "@"))
    if not is_plain or git.try_run("check-ref-format", BRANCHES + name).returncode:
        raise Refusal("Git does not allow that name for a branch. Use letters, digits, hyphens and slashes.")
    if name in refs.read(git.folder).branches:
        raise Refusal(f"There is a branch {name} already. Pick another name.")
    done = git.try_run("branch", "--move", "--", old, name)
    # Git goes on to rewrite its config, which is read-only here, and so fails after it has renamed the branch.
    if name not in refs.read(git.folder).branches:
        raise GitFailed("branch", done.stderr)
