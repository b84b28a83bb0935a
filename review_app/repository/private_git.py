"""Runs git in a temporary git folder of Oda's own, so that no config, of the person or the repository, has a say."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from review_app.repository import layout
from review_app.repository.running import Git, GitFailed
from review_app.storage.files import open_folder, open_leaf
from review_app.storage.scratch import private_folder

LARGEST_INDEX = 512 * 1024 * 1024
NO_SETTINGS = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ATTR_NOSYSTEM": "1"}
# Without these settings git expands a sparse index, which needs the repository's objects. With them it tries to
# collapse a full one, which is slow. So they are given only for an index that has the sparse extension.
SPARSE_EXTENSION = b"sdir\0\0\0\0"
SPARSE_SETTINGS = {
    "core.sparseCheckout": "true",
    "core.sparseCheckoutCone": "true",
    "index.sparse": "true",
    "sparse.expectFilesOutsideOfPatterns": "true",
}


@dataclass(frozen=True)
class PrivateGit:
    folder: Path
    git: Git

    def write(self, name: str, content: bytes) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)

    def configure(self, settings: Mapping[str, str]) -> None:
        with (self.folder / "config").open("ab") as config:
            config.writelines(as_config(name, value) for name, value in settings.items())


@dataclass(frozen=True)
class IndexCopy(PrivateGit):
    """A private git folder that holds a repository's index and ignore rules."""

    excludes: bytes
    ls_files: list[str]
    """How to start a listing of it."""


def without_settings(folder: Path, deadline: float | None = None) -> Git:
    """Return git with a scrubbed environment. A repository that it finds in `folder` must be of Oda's own making."""
    return Git(folder, _scrubbed, deadline=deadline)


def _scrubbed(command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    basics = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"}
    return list(command), {**basics, **NO_SETTINGS, **variables}


@contextmanager
def empty(root: Path | None = None, deadline: float | None = None) -> Iterator[PrivateGit]:
    """Make a git folder with nothing in it. With a `root`, it has that repository's kind of object ids."""
    with private_folder() as folder:
        private = PrivateGit(folder, without_settings(folder, deadline).with_variables(GIT_DIR=str(folder)))
        (folder / "objects").mkdir()
        (folder / "refs").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        object_format = layout.object_format(root) if root else "sha1"
        private.configure({"core.repositoryformatversion": "1", "extensions.objectformat": object_format})
        yield private


@contextmanager
def with_index_of(root: Path, deadline: float) -> Iterator[IndexCopy]:
    """Make a git folder from which git sees the files under `root` as the repository there would."""
    excludes = _global_excludes() + b"\n" + layout.read_small(layout.common_folder(root) / "info" / "exclude")
    with empty(root, deadline) as private:
        private.write("info/exclude", excludes)
        # Git sets these where the disk ignores case or stores accents apart, as a Mac's does.
        spelling = layout.plain_settings(root, "ignorecase|precomposeunicode", "true|false")
        private.configure({f"core.{name}": value for name, value in spelling.items()})
        ls_files = ["ls-files", "-z", "--exclude-standard"]
        if _copy_index(layout.git_folder(root), private.folder):
            private.configure(SPARSE_SETTINGS)
            private.write("info/sparse-checkout", b"/*\n!/*/\n")
            ls_files.append("--sparse")  # Git before 2.35 does not know it.
        git = private.git.at(root).with_variables(GIT_WORK_TREE=str(root))
        yield IndexCopy(private.folder, git, excludes, ls_files)


def _copy_index(source: Path, target: Path) -> bool:
    """Copy the index, and return whether it is a sparse one."""
    with suppress(FileNotFoundError, NotADirectoryError), open_folder(source) as folder:
        shared = [name for name in os.listdir(source) if name.startswith("sharedindex.")]
        for name in [*shared, "index"]:
            with open_leaf(folder, name) as original:
                status = os.fstat(original.fileno())
                if status.st_size > LARGEST_INDEX:
                    raise GitFailed("ls-files", b"the repository's index is too large")
                content = original.read()
            (target / name).write_bytes(content)
            # Git distrusts what an index says of files that are as new as the index itself.
            os.utime(target / name, ns=(status.st_atime_ns, status.st_mtime_ns))
        return SPARSE_EXTENSION in content[-1024:]
    return False


def _global_excludes() -> bytes:
    home = Path.home()
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "git"
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    configs = [Path(chosen)] if chosen else [folder / "config", home / ".gitconfig"]
    path = folder / "ignore"
    for config in filter(Path.is_file, configs):
        if named := _excludes_file(config, config.stat().st_mtime_ns):
            path = Path(named).expanduser()
    return layout.read_small(path.resolve())


@lru_cache(maxsize=8)
def _excludes_file(config: Path, changed: int) -> str:
    git = without_settings(Path("/")).with_variables(HOME=str(Path.home()))
    done = git.try_run("config", "--file", str(config), "--includes", "--get", "core.excludesFile", seconds=5)
    return os.fsdecode(done.stdout.rstrip(b"\n"))


def as_config(name: str, value: str) -> bytes:
    """Return one setting as a section of a config file."""
    heading, _, key = name.rpartition(".")
    section, has_subsection, subsection = heading.partition(".")
    if has_subsection:
        section += f" {_quoted(subsection)}"
    return os.fsencode(f"[{section}]\n{key} = {_quoted(value)}\n")


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
