"""Git for making and reading worktrees. It has the Workspace Write sandbox, whatever the chat's mode."""

from dataclasses import replace
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import worktrees
from review_app.repository.layout import is_root
from review_app.repository.running import Git
from sessions_app.models import Mode, Session
from sessions_app.sandbox.git import git_under
from sessions_app.sandbox.policy import chat_access


def git_for(access: Access, worktree_root: Path) -> Git:
    """It may also write that worktree, and the scratch area beside it."""
    assert access.writable is not None
    area = worktrees.scratch_area(worktree_root)
    area.mkdir(exist_ok=True)
    access = replace(access, writable=(*access.writable, worktree_root, area))
    if not access.trusted:
        access = replace(access, readable=(*access.readable, worktree_root, area))
    return git_under(access)


def git_in_worktree(chat: Session) -> Git:
    """At the top of the chat's worktree."""
    assert chat.worktree
    root = chat.worktree.root
    access = chat_access(chat, Mode.WORKSPACE_WRITE)
    if not is_root(root):
        raise Refusal(f"The worktree has lost its repository. Run this in {chat.workspace}: git worktree repair {root}")
    return git_for(access, root).at(root)
