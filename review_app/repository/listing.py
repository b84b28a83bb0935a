"""Lists the names of a repository's files: the tracked ones, and untracked ones that are not ignored."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.repository import layout, private_git, refs
from review_app.repository.ignoring import IgnoreRules, ignored, is_under
from review_app.repository.private_git import IndexCopy
from review_app.repository.running import Running, fields
from review_app.storage.disk import STAGED_PATTERN

# With `-t`, git starts each name with a letter and a space.
TAG_LENGTH = 2
DELETED_TAG = b"R"
UNTRACKED_TAG = b"?"


@dataclass
class Listing:
    """A listing that git is still working on."""

    root: Path
    hidden: list[str]
    copy: IndexCopy
    running: Running
    deadline: float

    def result(self) -> tuple[set[bytes], IgnoreRules]:
        output = self.running.output()
        tagged = fields(output)
        names = {entry[TAG_LENGTH:].rstrip(b"/") for entry in tagged}
        if b"\0R " in output:
            names -= {entry[TAG_LENGTH:] for entry in tagged if entry.startswith(DELETED_TAG)}
        rule_files = [entry for entry in tagged if entry.endswith(b".gitignore")]
        rules = self._rules([os.fsdecode(entry[TAG_LENGTH:]) for entry in rule_files])
        # Those that ignore themselves, as caches' and virtual environments' do, were listed only for their rules.
        untracked = [entry[TAG_LENGTH:] for entry in rule_files if entry.startswith(UNTRACKED_TAG)]
        names -= ignored(rules, untracked, self.deadline)
        if self.hidden:
            names = {name for name in names if not is_under(os.fsdecode(name), self.hidden)}
        if b".oda-" in output:
            names = {name for name in names if not is_staged_write(name)}
        return names, rules

    def _rules(self, rule_files: list[str]) -> IgnoreRules:
        rules = IgnoreRules(excludes=os.fsdecode(self.copy.excludes), files={}, hidden=self.hidden)
        for name in rule_files:
            if Path(name).name == ".gitignore" and is_plain(os.fsencode(name)) and not is_under(name, self.hidden):
                rules["files"][name] = os.fsdecode(layout.read_small(self.root / name))
        return rules


@contextmanager
def start_listing(
    root: Path, access: Access, deadline: float, *, without_deleted: bool = False, with_index: bool = True
) -> Iterator[Listing]:
    """Start the listing, so that the caller can work while git does."""
    with private_git.with_index_of(root, deadline) as copy:
        if not with_index:
            (copy.folder / "index").unlink(missing_ok=True)
        arguments = [*copy.ls_files, "-t", "--cached", "--others", "--exclude=!.gitignore"]
        if without_deleted:
            arguments.append("--deleted")  # Lists each a second time, with a tag of its own.
        with copy.git.in_background(*arguments) as running:
            yield Listing(root, hidden_names(root, access), copy, running, deadline)


def hidden_names(root: Path, access: Access) -> list[str]:
    off_limits = (*access.hidden, settings.ODA_DATA_DIR.resolve())
    return sorted({str(path.relative_to(root)) for path in off_limits if path.is_relative_to(root)})


def is_plain(name: bytes) -> bool:
    """Return whether a name stays inside the work tree. An index is the agent's to write, and could name any file."""
    return {b"", b".", b"..", b".git"}.isdisjoint(name.split(b"/"))


def is_staged_write(name: bytes) -> bool:
    return fnmatchcase(os.fsdecode(os.path.basename(name)), STAGED_PATTERN)


def was_committed(text: str, before: datetime, access: Access, deadline: float) -> bool:
    """Return whether a file holds the text in the last commit that the checked-out branch had at that time."""
    root = layout.find_root(access)
    if root is None:
        return False
    objects = layout.readable_objects(root, access)
    head = refs.read(root).head
    if not head:
        return False
    with private_git.empty(root, deadline) as private:
        private.write("shallow", layout.read_small(layout.common_folder(root) / "shallow"))
        git = private.git.with_variables(GIT_OBJECT_DIRECTORY=str(objects))
        last = git.try_run("rev-list", "-1", "--first-parent", f"--min-age={int(before.timestamp())}", head)
        commit = last.stdout.decode().strip()
        return bool(commit) and git.try_run("grep", "-qIF", "-f", "-", commit, stdin=os.fsencode(text)).returncode == 0
