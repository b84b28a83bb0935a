"""What a chat's folder holds beyond a commit: its uncommitted changes, or all of its branch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import UUID

from django.urls import reverse

from review_app.access import Access
from review_app.diffs import bases, since_commit
from review_app.diffs.bases import Base
from review_app.diffs.ranges import FileDiff
from review_app.repository import git_reader
from review_app.storage.files import Missing
from sessions_app.models import Mode, Turn, Version
from sessions_app.pages.viewer import Viewer
from sessions_app.sandbox.git import git_under
from sessions_app.sandbox.policy import chat_access, with_writable_cache, workspace_access

UNCOMMITTED = "uncommitted"
LABELS = {UNCOMMITTED: "Uncommitted changes", "branch": "This branch against its base"}


@dataclass(frozen=True)
class Reading:
    root: Path
    base: Base
    files: list[FileDiff]


@dataclass
class GitSpan:
    """The changes since a commit. They end at the files as they are now, so each request reads them afresh."""

    viewer: Viewer
    version: Version
    extent: str
    """A key of LABELS."""
    in_folder: bool = False
    """Whether it reads the workspace's own folder, though the chat works in a worktree."""

    @property
    def name(self) -> str:
        return "uncommitted" if self.extent == UNCOMMITTED else "this branch"

    @cached_property
    def reading(self) -> Reading:
        return self._read()

    @property
    def files(self) -> list[FileDiff]:
        return self.reading.files

    @property
    def root(self) -> Path:
        return self.reading.root

    @property
    def turns(self) -> list[Turn]:
        return list(self.version.path_turns().only("pk", "session"))

    @property
    def access(self) -> Access:
        access_to = workspace_access if self.in_folder else chat_access
        return access_to(self.version.session, Mode.READ_ONLY)

    def file(self, key: str) -> FileDiff:
        found = self._read(key).files
        if not found:
            raise Missing("That file is no longer among these changes. Choose Refresh to see those that are.")
        return found[0]

    @property
    def route(self) -> list[UUID | int | str]:
        return [self.version.session_id, self.version.number, self.extent]

    def url(self, name: str, *more: str) -> str:
        return reverse(name, args=[*self.route, *more])

    def _read(self, key: str = "") -> Reading:
        chat = self.version.session
        access = self.access if self.in_folder else chat_access(chat)
        with git_reader.reading(access) as git:
            base = bases.last_commit(git) if self.extent == UNCOMMITTED else bases.of_branch(git, self._recorded_base())
            sandboxed = git_under(with_writable_cache(self.access))
            files = since_commit.files(chat.owner_id, access, git, base.commit, key=key, sandboxed=sandboxed)
            return Reading(git.root, base, files)

    def _recorded_base(self) -> Base | None:
        worktree = self.version.session.worktree
        if worktree is None:
            return None
        return Base(worktree.base_commit, worktree.base_branch)
