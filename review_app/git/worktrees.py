"""Makes a worktree, and finds what has changed in it since."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from review_app.access import Access
from review_app.errors import FileRefusal, Refusal
from review_app.repository import branch_state, layout, refs
from review_app.repository.running import Git, GitFailed, as_fields, fields
from review_app.state import REPOSITORY
from review_app.storage.files import cause, display, open_folder, open_leaf

INCLUDE_FILE = ".worktreeinclude"
CHECKOUT_SECONDS = 600
# For an index of Oda's own, which lists every file and lies in one piece.
WHOLE_INDEX = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
# A repository's own settings may tell git to overlook a change that keeps a file's size and time.
ADD_ALL = (
    *("-c", "core.trustctime=true", "-c", "core.checkStat=default"),
    *("-c", "core.safecrlf=false", "-c", "core.splitIndex=false"),
    *("add", "--all", "--sparse"),
)


@dataclass(frozen=True)
class Start:
    branch: str
    """Empty for a detached HEAD."""
    commit: str
    tree: str
    with_uncommitted: bool


@dataclass
class Carried:
    """What a new worktree takes from the folder, beside its commit."""

    tracked: list[Path] = field(default_factory=list)
    """The commit has these, and the folder has changed or deleted them."""
    others: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class FileChange:
    name: Path
    added: int
    removed: int
    is_new: bool
    is_repository: bool


def find_start(git: Git, access: Access, branch: str) -> Start:
    """Return what a new worktree starts from: the branch or, without one, the checkout as it is."""
    found = refs.of_workspace(access).checked()
    if not branch:
        branch_state.require_settled(git.folder)
    elif branch not in found.branches:
        raise Refusal(f'There is no branch "{branch}" in {git.folder}. Pick another.')
    commit = found.branches.get(branch, found.head)
    if not commit:
        raise Refusal(f"The repository at {git.folder} has no commit yet, and a worktree needs one. Commit first.")
    tree = git.line("rev-parse", f"{commit}^{{tree}}")
    return Start(branch or found.branch, commit, tree, with_uncommitted=not branch)


def branches(git: Git) -> list[str]:
    """Return the branches' names, those with the newest commits first."""
    listed = git.run("for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", "refs/heads")
    return [os.fsdecode(name) for name in listed.split()]


def create(git: Git, root: Path, branch: str, start: Start, *, locked: bool) -> str:
    """Makes a worktree of git's checkout in the empty folder `root`, and returns the tree of its files."""
    options = ["--quiet", "--no-track", "-b", branch]
    if locked:
        options.append("--lock")
    with ThreadPoolExecutor(1) as meanwhile:
        finding = meanwhile.submit(_to_carry, git, start)
        git.run("worktree", "add", *options, "--", str(root), start.commit, seconds=CHECKOUT_SECONDS)
    carried = finding.result()
    if not carried.tracked and not carried.others:
        return start.tree
    copied = mirror(git.folder, root, [*carried.tracked, *carried.others])
    return _tree_with(git.at(root), start.tree, carried.tracked, copied)


def _tree_with(git: Git, tree: str, tracked: Sequence[Path], present: set[Path]) -> str:
    """Return the tree with what was carried. `git add` would read every file, since all are as new as the index."""
    steps = [
        'read-tree "$2"',
        'update-index --force-remove -z --stdin < "$1/gone"',
        'ls-files -z --others --exclude-standard >> "$1/changed"',
        'update-index --add --replace -z --stdin < "$1/changed"',
        "write-tree --missing-ok",
    ]
    commands = [" ".join(["git", *WHOLE_INDEX, step]) for step in steps]
    with scratch_beside(git.folder) as scratch:
        (scratch / "changed").write_bytes(as_fields(name for name in tracked if name in present))
        (scratch / "gone").write_bytes(as_fields(name for name in tracked if name not in present))
        git = git.with_variables(GIT_INDEX_FILE=str(scratch / "index"))
        return git.script("write-tree", commands, str(scratch), tree, seconds=CHECKOUT_SECONDS)[-1].decode().strip()


def start_ref(branch: str) -> str:
    """Return the ref that keeps a worktree's starting tree from git's garbage collection."""
    return f"refs/oda/start/{branch.removeprefix('oda/')}"


def discard(git: Git, root: Path, branch: str) -> None:
    """Clears away a worktree that could not be finished. No chat has worked in it."""
    git.try_run("worktree", "remove", "--force", "--force", str(root))
    git.try_run("update-ref", "-d", f"refs/heads/{branch}")
    git.try_run("update-ref", "-d", start_ref(branch))
    shutil.rmtree(root, ignore_errors=True)


def changes(git: Git, start_tree: str) -> list[FileChange]:
    """Return the changes from the start to the files as they are, committed or not. The repository is not written."""
    with _staged(git) as staging:
        listed = staging.run("diff-index", "--cached", "--raw", "--numstat", "--no-renames", "-z", start_tree, "--")
    records = fields(listed)
    # Each file has two records in the raw part, its modes and its name, and then one among the counts.
    count = len(records) // 3
    found = []
    for raw, counts in zip(records[: 2 * count : 2], records[2 * count :], strict=True):
        added, removed, name = counts.split(b"\t", 2)
        modes = [int(mode, 8) for mode in raw[1:].split()[:2]]
        path = Path(os.fsdecode(name))
        found.append(FileChange(path, _lines(added), _lines(removed), not modes[0], REPOSITORY in modes))
    return found


def _lines(count: bytes) -> int:
    return int(count) if count.isdigit() else 0


@contextmanager
def scratch_beside(root: Path) -> Iterator[Path]:
    """A folder that git can write in the sandbox, and a chat's commands cannot."""
    with TemporaryDirectory(dir=scratch_area(root)) as name:
        yield Path(name)


def scratch_area(root: Path) -> Path:
    return root.parent / ".scratch"


@contextmanager
def _staged(git: Git) -> Iterator[Git]:
    """Git with an index and objects of its own, which hold the worktree's files as they are."""
    with scratch_beside(git.folder) as scratch:
        (scratch / "objects" / "info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(layout.common_folder(git.folder) / "objects"))
        staging = git.with_variables(
            GIT_INDEX_FILE=str(scratch / "index"), GIT_OBJECT_DIRECTORY=str(scratch / "objects")
        )
        # A copy of the real index spares git reading every file again.
        with suppress(FileNotFoundError):
            _copy(layout.git_folder(git.folder) / "index", scratch / "index")
        done = staging.try_run(*ADD_ALL)
        if b"does not have a commit checked out" in done.stderr:
            done = staging.try_run(*ADD_ALL, "--", *(f":(exclude,literal){name}" for name in repositories_inside(git)))
        if done.returncode:
            raise GitFailed("add", done.stderr)
        yield staging


def repositories_inside(git: Git) -> list[Path]:
    """The nested repositories, and the submodules whose folders are not empty."""
    found = []
    for record in git.run("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard").split(b"\0"):
        if record.startswith(b"? ") and record.endswith(b"/"):
            found.append(Path(os.fsdecode(record[2:])))
        elif record.startswith(b"H %o " % REPOSITORY):
            found.append(Path(os.fsdecode(record.partition(b"\t")[2])))
    return [name for name in found if any((git.folder / name).glob("*"))]


def _to_carry(git: Git, start: Start) -> Carried:
    carried = Carried(others=_included(git))
    if not start.with_uncommitted:
        return carried
    for letters, name in status(git, "--ignore-submodules=all"):
        if letters.startswith((b"??", b"A", b" A")):
            carried.others.append(Path(name))
        else:
            carried.tracked.append(Path(name))
    return carried


def status(git: Git, *options: str) -> list[tuple[bytes, str]]:
    """Return the two status letters and the name of each file that is not as in HEAD. The index is not written."""
    git = git.with_variables(GIT_OPTIONAL_LOCKS="0")
    listed = git.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", *options)
    return [(record[:2], os.fsdecode(record[3:])) for record in fields(listed)]


def _included(git: Git) -> list[Path]:
    """The ignored files that `.worktreeinclude` names."""
    if not (git.folder / INCLUDE_FILE).is_file():
        return []
    named = git.run("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    ignored = git.try_run("check-ignore", "-z", "--stdin", stdin=named).stdout
    return [Path(os.fsdecode(name)) for name in fields(ignored)]


def mirror(source: Path, target: Path, names: Iterable[Path]) -> set[Path]:
    """Copy the names that are files in `source`, and return those. The others are deleted from `target`."""
    names = sorted(set(names))
    copied = set()
    try:
        # All go before any comes, since a file may have given way to a folder, or a folder to a file.
        for name in reversed(names):
            _remove(target, name)
        for name in names:
            with suppress(FileNotFoundError, NotADirectoryError):
                if _copy(source / name, target / name, new_folders=len(name.parts) - 1):
                    copied.add(name)
    except OSError as error:
        raise FileRefusal("copy", display(source, source / name), cause(error)) from error
    return copied


def _remove(root: Path, name: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError), open_folder((root / name).parent) as folder:
        if not stat.S_ISDIR(os.lstat(name.name, dir_fd=folder).st_mode):
            os.unlink(name.name, dir_fd=folder)
    for emptied in name.parents[:-1]:
        with suppress(OSError), open_folder((root / emptied).parent) as folder:
            os.rmdir(emptied.name, dir_fd=folder)


def _copy(source: Path, target: Path, new_folders: int = 0) -> bool:
    """Copy a file or a link, and return whether it was one. No link is followed."""
    with open_folder(source.parent) as source_folder:
        status = os.lstat(source.name, dir_fd=source_folder)
        if not (stat.S_ISLNK(status.st_mode) or stat.S_ISREG(status.st_mode)):
            return False
        with open_folder(target.parent, make=new_folders) as target_folder:
            if stat.S_ISLNK(status.st_mode):
                os.symlink(os.readlink(source.name, dir_fd=source_folder), target.name, dir_fd=target_folder)
                return True
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            handle = os.open(target.name, flags, status.st_mode & 0o777, dir_fd=target_folder)
            with open(handle, "wb") as copy, open_leaf(source_folder, source.name) as original:
                shutil.copyfileobj(original, copy)
                copy.flush()
                # Git trusts an index's entries only if they are older than the index itself.
                os.utime(handle, ns=(status.st_atime_ns, status.st_mtime_ns))
    return True
