"""Git lists a repository's names and judges ignore rules, and does nothing else."""

import os
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from django.conf import settings

from review_app.access import Access
from review_app.recording.snapshots import private_git, repository
from review_app.storage.disk import STAGED_PATTERN
from review_app.storage.scratch import private_folder

# With `-t`, git starts each name with a letter and a space.
TAG_LENGTH = 2
DELETED_TAG = b"R"
UNTRACKED_TAG = b"?"


class IgnoreRules(TypedDict):
    """All that decided which names were left out, in text that `os.fsencode` turns back into the bytes."""

    excludes: str
    files: dict[str, str]
    hidden: list[str]


@dataclass(frozen=True)
class PrivateCopy:
    """A git folder of Oda's own that holds a repository's index and ignore rules."""

    folder: Path
    excludes: bytes
    ls_files: list[str]
    """How to start a listing of it."""


@dataclass
class Listing:
    """A listing that git is still working on."""

    root: Path
    hidden: list[str]
    copy: PrivateCopy
    git: private_git.Running
    deadline: float

    def result(self) -> tuple[set[bytes], IgnoreRules]:
        output = self.git.output(self.deadline)
        tagged = private_git.names_in(output)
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
                rules["files"][name] = os.fsdecode(repository.read_small(self.root / name))
        return rules


@contextmanager
def private_copy(root: Path) -> Iterator[PrivateCopy]:
    own = repository.git_folder(root)
    common = repository.common_folder(own)
    excludes = _global_excludes() + b"\n" + repository.read_small(common / "info" / "exclude")
    with private_folder() as private:
        sparse = private_git.copy_index(own, private)
        private_git.make_folder(private, excludes, sha256=repository.uses_sha256(common), sparse=sparse)
        ls_files = ["ls-files", "-z", "--exclude-standard"]
        if sparse:
            ls_files.append("--sparse")  # Git before 2.35 does not know it.
        yield PrivateCopy(private, excludes, ls_files)


@contextmanager
def start_listing(root: Path, access: Access, deadline: float, *, without_deleted: bool = False) -> Iterator[Listing]:
    """Tracked names, and untracked ones that are not ignored. The caller can work while git does."""
    with private_copy(root) as copy:
        arguments = [*copy.ls_files, "-t", "--cached", "--others", "--exclude=!.gitignore"]
        if without_deleted:
            arguments.append("--deleted")  # Lists each a second time, with a tag of its own.
        with private_git.start(copy.folder, root, arguments) as git:
            yield Listing(root, hidden_names(root, access), copy, git, deadline)


def hidden_names(root: Path, access: Access) -> list[str]:
    off_limits = (*access.hidden, settings.ODA_DATA_DIR.resolve())
    return sorted({str(path.relative_to(root)) for path in off_limits if path.is_relative_to(root)})


def ignored(rules: IgnoreRules, names: Collection[bytes], deadline: float) -> set[bytes]:
    """Those of `names` that `rules` leave out. A folder's name ends with a slash."""
    hidden = {name for name in names if is_under(os.fsdecode(name), rules["hidden"])}
    if not names or not (rules["files"] or rules["excludes"].strip()):
        return hidden
    with private_folder() as private:
        private_git.make_folder(private, os.fsencode(rules["excludes"]))
        tree = private / "tree"
        _plant_rule_files(tree, rules, names)
        # The prefix keeps a name that starts with a colon from being taken for pathspec magic.
        given = b"".join(b"./" + name + b"\0" for name in names)
        with private_git.start(private, tree, ["check-ignore", "--no-index", "-z", "--stdin"], given=given) as git:
            output = git.output(deadline, fine_codes=(0, 1))
    return hidden | {name.removeprefix(b"./") for name in private_git.names_in(output)}


def _plant_rule_files(tree: Path, rules: IgnoreRules, names: Collection[bytes]) -> None:
    """Only those in folders above the names."""
    tree.mkdir()
    folders = {b""}
    for name in names:
        while (name := os.path.dirname(name)) not in folders:
            folders.add(name)
    for rule_file, text in rules["files"].items():
        if os.fsencode(os.path.dirname(rule_file)) in folders:
            (tree / rule_file).parent.mkdir(parents=True, exist_ok=True)
            (tree / rule_file).write_bytes(os.fsencode(text))


def is_plain(name: bytes) -> bool:
    """An index is the agent's to write too, and could name a file outside the repository."""
    return {b"", b".", b"..", b".git"}.isdisjoint(name.split(b"/"))


def is_under(name: str, folders: list[str]) -> bool:
    return any(f"{name}/".startswith(f"{folder}/") for folder in folders)


def is_staged_write(name: bytes) -> bool:
    return fnmatchcase(os.fsdecode(os.path.basename(name)), STAGED_PATTERN)


def _global_excludes() -> bytes:
    home = Path.home()
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "git"
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    configs = [Path(chosen)] if chosen else [folder / "config", home / ".gitconfig"]
    path = folder / "ignore"
    for config in filter(Path.is_file, configs):
        if named := _excludes_file(config, config.stat().st_mtime_ns):
            path = Path(named).expanduser()
    return repository.read_small(path.resolve())


@lru_cache(maxsize=8)
def _excludes_file(config: Path, changed: int) -> str:
    command = ["git", "config", "--file", str(config), "--includes", "--get", "core.excludesFile"]
    done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
    return os.fsdecode(done.stdout.rstrip(b"\n"))
