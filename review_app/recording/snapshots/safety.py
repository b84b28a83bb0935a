"""Names the files that get a safety copy: those that are on no card, and that git could not bring back either.

They are ignored files outside ignored folders, such as `.env`, and uncommitted files in nested repositories.
"""

import logging
import os
import stat
from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.recording.snapshots import listing, private_git, repository
from review_app.recording.snapshots.listing import IgnoreRules

log = logging.getLogger(__name__)

FILES_A_FOLDER = 200
FILES_IN_ALL = 5000
# Each costs three runs of git after every command.
NESTED_REPOSITORIES = 25


@dataclass
class SafetyListing:
    root: Path
    recorded_repositories: list[Path]
    """Those whose files are on the card, but for the ignored ones."""
    nested_repositories: list[Path]
    ignored: list[Path]
    """Those that have been listed already."""
    access: Access
    deadline: float

    def result(self) -> tuple[set[bytes], IgnoreRules]:
        paths = self.ignored.copy()
        for folder in self.recorded_repositories:
            paths += _ignored_files(folder, self.deadline)
        for folder in self.nested_repositories[:NESTED_REPOSITORIES]:
            try:
                paths += _uncommitted_files(folder, self.deadline) + _ignored_files(folder, self.deadline)
            except private_git.GitFailed as error:
                log.warning("workspace-changes: no safety copies for %s: %s", folder, error)
        rules = IgnoreRules(excludes="", files={}, hidden=listing.hidden_names(self.root, self.access))
        return self._within_limits(paths, rules["hidden"]), rules

    def _within_limits(self, paths: list[Path], hidden: list[str]) -> set[bytes]:
        """Shallow files and dot files come first, since they are the likeliest to hold settings."""
        names: set[bytes] = set()
        in_folder: Counter[Path] = Counter()
        for path in sorted(set(paths), key=lambda path: (len(path.parts), not path.name.startswith("."), path)):
            if len(names) == FILES_IN_ALL:
                break
            if in_folder[path.parent] == FILES_A_FOLDER or not _is_small_file(path):
                continue
            name = str(path.relative_to(self.root))
            if not listing.is_under(name, hidden) and not listing.is_staged_write(os.fsencode(name)):
                in_folder[path.parent] += 1
                names.add(os.fsencode(name))
        return names


def _ignored_files(root: Path, deadline: float) -> list[Path]:
    with listing.private_copy(root) as copy, start_listing_ignored(copy, root) as git:
        return paths_from(git, root, deadline)


def start_listing_ignored(copy: listing.PrivateCopy, root: Path) -> AbstractContextManager[private_git.Running]:
    return private_git.start(copy.folder, root, [*copy.ls_files, "--others", "--ignored", "--directory"])


def _uncommitted_files(root: Path, deadline: float) -> list[Path]:
    commit = repository.checked_out_commit(root)
    with listing.private_copy(root) as copy:
        if not commit:
            return _paths_from_git(copy, root, [*copy.ls_files, "--cached", "--others"], deadline)
        untracked = _paths_from_git(copy, root, [*copy.ls_files, "--others"], deadline)
        objects = repository.common_folder(repository.git_folder(root)) / "objects"
        # It would otherwise start git in each submodule, under that one's own configuration.
        compare = ["diff-index", "-z", "--name-only", "--ignore-submodules=all", commit]
        return untracked + _paths_from_git(copy, root, compare, deadline, objects)


def _paths_from_git(
    copy: listing.PrivateCopy, root: Path, arguments: list[str], deadline: float, objects: Path | None = None
) -> list[Path]:
    with private_git.start(copy.folder, root, arguments, objects=objects) as git:
        return paths_from(git, root, deadline)


def paths_from(git: private_git.Running, root: Path, deadline: float) -> list[Path]:
    names = private_git.names_in(git.output(deadline))
    # A folder's name ends with a slash, and so is not plain.
    return [root / os.fsdecode(name) for name in names if listing.is_plain(name)]


def _is_small_file(path: Path) -> bool:
    try:
        status = path.lstat()
    except OSError:
        return False
    return not stat.S_ISDIR(status.st_mode) and status.st_size <= int(settings.ODA_COMPARE_BYTES)
