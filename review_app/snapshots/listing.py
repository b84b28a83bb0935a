"""Git lists names and judges ignore rules, and does nothing else. It works in a private git folder."""

import os
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from django.conf import settings

from review_app import git
from review_app.access import Access
from review_app.disk import STAGED_PATTERN
from review_app.files import open_folder, open_leaf
from review_app.scratch import private_folder
from review_app.snapshots import repository

LARGEST_INDEX = 512 * 1024 * 1024
CONFIG = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {}\n"
# Without these settings git expands a sparse index, which needs the repository's objects. With them it tries to
# collapse a full one, which is slow. So they are given only for an index that has the sparse extension.
SPARSE_EXTENSION = b"sdir\0\0\0\0"
SPARSE_CONFIG = """[core]
sparseCheckout = true
sparseCheckoutCone = true
[index]
sparse = true
[sparse]
expectFilesOutsideOfPatterns = true
"""


class GitFailed(Exception):
    pass


class IgnoreRules(TypedDict):
    """All that decided which names were left out, in text that `os.fsencode` turns back into the bytes."""

    excludes: str
    files: dict[str, str]
    hidden: list[str]


@dataclass
class Listing:
    """A listing that git is still working on."""

    root: Path
    hidden: list[str]
    excludes: bytes
    private: Path
    process: "subprocess.Popen[bytes]"
    deadline: float

    def result(self) -> tuple[set[bytes], IgnoreRules]:
        output = _wait(self.process, self.deadline, self.private)
        entries = output.split(b"\0")[:-1]
        names = {entry[2:].rstrip(b"/") for entry in entries}
        if b"\0R " in output:  # The tag of a deleted file, which is listed a second time when asked for.
            names -= {entry[2:] for entry in entries if entry.startswith(b"R")}
        rule_files = [entry for entry in entries if entry.endswith(b".gitignore")]
        rules = IgnoreRules(excludes=os.fsdecode(self.excludes), files={}, hidden=self.hidden)
        for name in (os.fsdecode(entry[2:]) for entry in rule_files):
            if Path(name).name == ".gitignore" and is_plain(os.fsencode(name)) and not _under(name, self.hidden):
                rules["files"][name] = os.fsdecode(repository.read_small(self.root / name))
        # Those that ignore themselves, as caches' and virtual environments' do, were listed only for their rules.
        names -= ignored(rules, [entry[2:] for entry in rule_files if entry.startswith(b"?")], self.deadline)
        if self.hidden:
            names = {name for name in names if not _under(os.fsdecode(name), self.hidden)}
        if b".oda-" in output:
            names = {name for name in names if not fnmatchcase(os.fsdecode(os.path.basename(name)), STAGED_PATTERN)}
        return names, rules


@contextmanager
def start_listing(root: Path, access: Access, deadline: float, *, without_deleted: bool = False) -> Iterator[Listing]:
    """Tracked names, and untracked ones that are not ignored. The caller can work while git does."""
    own = repository.git_folder(root)
    common = repository.common_folder(own)
    excludes = _global_excludes() + b"\n" + repository.read_small(common / "info" / "exclude")
    off_limits = (*access.hidden, settings.ODA_DATA_DIR.resolve())
    hidden = sorted({str(path.relative_to(root)) for path in off_limits if path.is_relative_to(root)})
    with private_folder() as private:
        sparse = _copy_index(own, private)
        _make_git_folder(private, excludes, sha256=repository.uses_sha256(common), sparse=sparse)
        arguments = ["ls-files", "-z", "-t", "-c", "-o", "--sparse", "--exclude-standard", "--exclude=!.gitignore"]
        arguments += ["--deleted"] * without_deleted
        with _start(private, root if root.is_dir() else _empty_tree(private), arguments) as process:
            yield Listing(root, hidden, excludes, private, process, deadline)


def ignored(rules: IgnoreRules, names: Collection[bytes], deadline: float) -> set[bytes]:
    """Those of `names` that `rules` leave out. A folder's name ends with a slash."""
    if not names:
        return set()
    with private_folder() as private:
        _make_git_folder(private, os.fsencode(rules["excludes"]))
        tree = _empty_tree(private)
        folders = {b"/".join(name.split(b"/")[:depth]) for name in names for depth in range(name.count(b"/") + 1)}
        for name, text in rules["files"].items():
            if os.fsencode(os.path.dirname(name)) in folders:
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                (tree / name).write_bytes(os.fsencode(text))
        # The prefix keeps a name that starts with a colon from being taken for pathspec magic.
        given = b"".join(b"./" + name + b"\0" for name in names)
        with _start(private, tree, ["check-ignore", "--no-index", "-z", "--stdin"], given) as process:
            output = _wait(process, deadline, private, fine=(0, 1))
    matched = {name[2:] for name in output.split(b"\0")[:-1]}
    return matched | {name for name in names if _under(os.fsdecode(name), rules["hidden"])}


def is_plain(name: bytes) -> bool:
    """An index is the agent's to write too, and could name a file outside the repository."""
    return {b"", b".", b"..", b".git"}.isdisjoint(name.split(b"/"))


def _under(name: str, folders: list[str]) -> bool:
    return any(f"{name}/".startswith(f"{folder}/") for folder in folders)


def _make_git_folder(private: Path, excludes: bytes, *, sha256: bool = False, sparse: bool = False) -> None:
    for part in ("objects", "refs", "info"):
        (private / part).mkdir()
    (private / "HEAD").write_text("ref: refs/heads/main\n")
    (private / "config").write_text(CONFIG.format("sha256" if sha256 else "sha1") + SPARSE_CONFIG * sparse)
    (private / "info" / "exclude").write_bytes(excludes)
    if sparse:
        (private / "info" / "sparse-checkout").write_text("/*\n!/*/\n")


def _empty_tree(private: Path) -> Path:
    (private / "tree").mkdir()
    return private / "tree"


def _copy_index(source: Path, target: Path) -> bool:
    """Returns whether it is a sparse index."""
    with suppress(FileNotFoundError, NotADirectoryError), open_folder(source) as folder:
        for name in (*(name for name in os.listdir(source) if name.startswith("sharedindex.")), "index"):
            with open_leaf(folder, name) as original:
                if os.fstat(original.fileno()).st_size > LARGEST_INDEX:
                    raise GitFailed("the repository's index is too large")
                content = original.read()
            (target / name).write_bytes(content)
        return SPARSE_EXTENSION in content[-1024:]
    return False


@contextmanager
def _start(private: Path, tree: Path, arguments: list[str], given: bytes = b"") -> Iterator["subprocess.Popen[bytes]"]:
    environment = git.environment(private) | {"GIT_WORK_TREE": str(tree)}
    # Files rather than pipes, which would fill up and stall git while the caller is busy.
    (private / "input").write_bytes(given)
    with (
        (private / "input").open("rb") as source,
        (private / "output").open("wb") as output,
        subprocess.Popen(
            ["git", *arguments], cwd=tree, env=environment, stdin=source, stdout=output, stderr=subprocess.PIPE
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def _wait(process: "subprocess.Popen[bytes]", deadline: float, private: Path, fine: tuple[int, ...] = (0,)) -> bytes:
    try:
        _, errors = process.communicate(timeout=max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    if process.returncode not in fine:
        raise GitFailed(errors.decode(errors="replace").strip()[-300:] or f"git exited with {process.returncode}")
    return (private / "output").read_bytes()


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
