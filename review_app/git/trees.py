"""Reads, builds and merges git's trees from a worktree. Its files, index and HEAD stay as they are."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from review_app.errors import FileRefusal
from review_app.git import scratch
from review_app.git.merging import FileContent
from review_app.repository.running import Git, as_fields, fields
from review_app.storage import disk
from review_app.storage.files import display

CHECKOUT_SECONDS = 600
# For an index of Oda's own, which lists every file and lies in one piece.
GIT = "git -c core.sparseCheckout=false -c core.splitIndex=false -c core.safecrlf=false -c core.fsmonitor=false"


def names_in(listed: bytes) -> list[Path]:
    return [Path(os.fsdecode(name)) for name in fields(listed)]


def files(git: Git, tree: str, names: Collection[Path]) -> dict[Path, FileContent]:
    """Return the files as git would write them, since line endings and filters make a file differ from its blob."""
    if not names:
        return {}
    those_in_tree = f"xargs -0 {GIT} --literal-pathspecs ls-files -z --"
    steps = [f'{GIT} read-tree "$2"', f'{those_in_tree} | {GIT} checkout-index -f -z --stdin --prefix="$1/files/"']
    found = {}
    with scratch.beside(git.folder) as folder:
        _script(git, folder, "checkout-index", steps, tree, names=names)
        for name in names:
            state, content = disk.read_file(folder / "files" / name)
            if state.exists and content is None:
                raise FileRefusal("apply", display(git.folder, git.folder / name), "it was too large to merge")
            found[name] = FileContent(state.mode, content or b"")
    return found


def with_files(git: Git, tree: str, names: Collection[Path], *, source: Path) -> str:
    """Return the tree with these names as they are in `source`. Unlike `git add`, it reads no other file."""
    present = {name for name in names if _is_storable(source, name)}
    steps = [
        f'{GIT} read-tree "$2"',
        f"{GIT} update-index --force-remove -z --stdin",
        f'{GIT} --work-tree="$3" update-index --add --replace -z --stdin < "$1/present"',
        f"{GIT} write-tree --missing-ok",
    ]
    with scratch.beside(git.folder) as folder:
        (folder / "present").write_bytes(as_fields(present))
        answers = _script(git, folder, "write-tree", steps, tree, str(source), names=set(names) - present)
    return answers[-1].decode().strip()


def _is_storable(source: Path, name: Path) -> bool:
    path = source / name
    if path.parent.resolve() != path.parent:
        return False
    return path.is_symlink() or path.is_file() or (path / ".git").exists()


def merge(git: Git, bases: Collection[str], ours: str, theirs: str) -> tuple[str, list[Path]]:
    """Merge as `git merge` would. Return the tree without the files that conflict, and those."""
    # Git reads the attributes from files, and a merge driver may be one of the repository's scripts.
    has_drivers = git.run("config", "--get-regexp", r"^merge\..*\.driver$", or_exit=1)
    needed = "." if has_drivers else ":(glob)**/.gitattributes"
    steps = [
        'GIT_DIR=$(git rev-parse --absolute-git-dir) && export GIT_DIR GIT_WORK_TREE="$1/files"',
        'mkdir "$GIT_WORK_TREE" && cd "$GIT_WORK_TREE"',
        f'{GIT} read-tree "$3"',
        f'{GIT} ls-files -z -- "$2" | {GIT} checkout-index --index -z --stdin',
        f'{GIT} merge-recursive $5 -- "$3" "$4" || [ -n "$({GIT} ls-files --unmerged)" ]',
        f'{GIT} diff-files -z --name-only --diff-filter=U | tee "$1/conflicts"',
        f'{GIT} update-index --force-remove -z --stdin < "$1/conflicts" && {GIT} write-tree --missing-ok',
    ]
    with scratch.beside(git.folder) as folder:
        *_, conflicts, tree = _script(git, folder, "merge", steps, needed, ours, theirs, " ".join(bases))
    return tree.decode().strip(), sorted(set(names_in(conflicts)))


def _script(
    git: Git, folder: Path, command: str, steps: list[str], *arguments: str, names: Iterable[Path] = ()
) -> list[bytes]:
    """Run the steps with an index in `folder`, which they know as $1, and with `names` on their input."""
    git = git.with_variables(GIT_INDEX_FILE=str(folder / "index"))
    return git.script(command, steps, str(folder), *arguments, stdin=as_fields(names), seconds=CHECKOUT_SECONDS)
