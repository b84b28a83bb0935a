"""Names the files that get a safety copy: those that are on no card, and that git could not bring back either.

They are ignored files outside ignored folders, such as `.env`, and uncommitted files in nested repositories.
"""

import logging
import os
import stat
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.repository import ignoring, layout, listing, private_git, refs
from review_app.repository.ignoring import IgnoreRules
from review_app.repository.running import GitFailed, fields

log = logging.getLogger(__name__)

FILES_A_FOLDER = 200
FILES_IN_ALL = 5000
# Each costs three runs of git after every command.
NESTED_REPOSITORIES = 25
ONLY_IGNORED = ("--others", "--ignored", "--directory")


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
            except GitFailed as error:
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
            if not ignoring.is_under(name, hidden) and not listing.is_staged_write(os.fsencode(name)):
                in_folder[path.parent] += 1
                names.add(os.fsencode(name))
        return names


def _ignored_files(root: Path, deadline: float) -> list[Path]:
    with private_git.with_index_of(root, deadline) as copy:
        return paths_in(copy.git.run(*copy.ls_files, *ONLY_IGNORED), root)


def _uncommitted_files(root: Path, deadline: float) -> list[Path]:
    commit = refs.read(root).head
    with private_git.with_index_of(root, deadline) as copy:
        if not commit:
            return paths_in(copy.git.run(*copy.ls_files, "--cached", "--others"), root)
        untracked = copy.git.run(*copy.ls_files, "--others")
        git = copy.git.with_variables(GIT_OBJECT_DIRECTORY=str(layout.common_folder(root) / "objects"))
        # It would otherwise start git in each submodule, under that one's own configuration.
        changed = git.run("diff-index", "-z", "--name-only", "--ignore-submodules=all", commit)
    return paths_in(untracked + changed, root)


def paths_in(listed: bytes, root: Path) -> list[Path]:
    # A folder's name ends with a slash, and so is not plain.
    return [root / os.fsdecode(name) for name in fields(listed) if listing.is_plain(name)]


def _is_small_file(path: Path) -> bool:
    try:
        status = path.lstat()
    except OSError:
        return False
    return not stat.S_ISDIR(status.st_mode) and status.st_size <= int(settings.ODA_COMPARE_BYTES)
