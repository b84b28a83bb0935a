"""Gives a chat a git worktree of its own."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import transaction
from django.utils.text import slugify

from review_app.access import Access
from review_app.errors import Refusal
from review_app.fields import storable
from review_app.git import worktrees as machinery
from review_app.repository.layout import find_root
from review_app.storage import checkouts
from sessions_app.actions.worktrees import unfinished_folders
from sessions_app.models import MergeBase, Mode, Session, Workspace, Worktree
from sessions_app.record import announce
from sessions_app.sandbox.git import git_under
from sessions_app.sandbox.policy import chat_access, workspace_access
from sessions_app.sandbox.worktree_git import git_for

NAME_WORDS = 4
NAME_CHARACTERS = 30


def give(chat: Session, *, name: str = "", from_branch: str = "") -> Worktree:
    """Moves a chat that has yet to run a turn into a new worktree. Call it outside any transaction.

    The branch is named after `name`, which may be a whole prompt. A refusal leaves nothing behind.
    """
    worktree = make(chat, name=name, from_branch=from_branch)
    chat.worktree = worktree
    chat.save(update_fields=["worktree"])
    announce.changed(chat)
    return worktree


@contextmanager
def given_for_first_turn(chat: Session, prompt: str, from_branch: str = "") -> Iterator[None]:
    """If the turn is refused, the worktree goes again. A repeated request finds the chat started, and adds none."""
    if chat.last_seq or chat.worktree:
        yield
        return
    worktree = give(chat, name=prompt, from_branch=from_branch)
    with discarded_if_refused(chat, worktree):
        yield


@contextmanager
def discarded_if_refused(chat: Session, worktree: Worktree) -> Iterator[None]:
    """For a new worktree, around what is to put it to use."""
    try:
        yield
    except Refusal:
        if not worktree.chats.filter(last_seq__gt=0).exists():
            access = workspace_access(chat, Mode.WORKSPACE_WRITE)
            machinery.discard(git_for(access, worktree.root), worktree.root, worktree.branch)
            worktree.chats.update(worktree=None)
            worktree.delete()
            chat.refresh_from_db(fields=["worktree"])
            announce.changed(chat)
        raise


def make(chat: Session, *, name: str = "", from_branch: str = "") -> Worktree:
    """A worktree that starts from the chat's checkout as it is now, or from a branch."""
    access = chat_access(chat, Mode.WORKSPACE_WRITE)
    source = _repository_root(access)
    assert chat.workspace
    unfinished_folders.clear_away(chat.workspace)
    with checkouts.held(access.workspace, "the making of a worktree"):
        start = machinery.find_start(git_under(access).at(source), access, from_branch)
        unique_name = _unique_name(name)
        subfolder = access.workspace.relative_to(source)
        worktree = Worktree(
            owner_id=chat.owner_id,
            root=_root_for(chat.workspace, source, unique_name),
            subfolder=str(subfolder) if subfolder.parts else "",
            branch=f"oda/{unique_name}",
            base_branch=storable(start.branch),
            base_commit=start.commit,
        )
        # A copy of a worktree takes over what that one has yet to apply.
        original = chat.worktree if start.with_uncommitted else None
        with (
            unfinished_folders.new_folder(chat.workspace, worktree.root),
            _discarded_on_error(worktree, access, source),
        ):
            _fill(worktree, access, source, start, original)
            _save(worktree, original)
    return worktree


def branches_to_start_from(chat: Session) -> list[str]:
    access = chat_access(chat, Mode.READ_ONLY)
    names = machinery.branches(git_under(access).at(_repository_root(access)))
    return [name for name in names if storable(name) == name]


def _repository_root(access: Access) -> Path:
    root = find_root(access)
    if root is None:
        raise Refusal(f"{access.workspace} is not in a git repository, and a worktree needs one. Run git init first.")
    return root


def _unique_name(wanted: str) -> str:
    words = slugify(wanted[:200]).replace("_", "-").split("-")
    stem = "-".join(words[:NAME_WORDS])[:NAME_CHARACTERS].strip("-")
    return f"{stem or 'chat'}-{secrets.token_hex(3)}"


def _root_for(workspace: Workspace, source: Path, name: str) -> Path:
    root = unfinished_folders.place_for(workspace) / name
    if root.is_relative_to(source):
        raise Refusal(f"Worktrees would lie inside the repository {source}. Set ODA_WORKSPACES_DIR to another place.")
    return root


def _fill(worktree: Worktree, access: Access, source: Path, start: machinery.Start, original: Worktree | None) -> None:
    git = git_for(access, worktree.root).at(source)
    # An ordinary account's other chats cannot see this folder, so their git would prune it as deleted.
    locked = not access.trusted
    worktree.start_tree = machinery.create(git, worktree.root, worktree.branch, start, locked=locked)
    if original:
        worktree.start_tree = original.start_tree
        worktree.base_branch = original.base_branch
        worktree.base_commit = original.base_commit
    git.run("update-ref", machinery.start_ref(worktree.branch), worktree.start_tree)
    _require_workspace_in(worktree)


@contextmanager
def _discarded_on_error(worktree: Worktree, access: Access, source: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        machinery.discard(git_for(access, worktree.root).at(source), worktree.root, worktree.branch)
        if isinstance(error, OSError):
            raise Refusal(f"The worktree could not be made: {error.strerror}. Nothing was changed.") from error
        raise


def _require_workspace_in(worktree: Worktree) -> None:
    if worktree.folder.resolve() != worktree.folder or not worktree.folder.is_dir():
        raise Refusal(f'Git has no files in "{worktree.subfolder}", so a worktree would lack it. Commit one first.')


@transaction.atomic
def _save(worktree: Worktree, original: Worktree | None) -> None:
    worktree.save()
    if original is None:
        return
    bases = list(original.merge_bases.order_by("pk"))
    for base in bases:
        base.pk = None
        base.worktree = worktree
    MergeBase.objects.bulk_create(bases)
