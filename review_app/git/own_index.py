"""Runs `git commit` or `git merge` with an index of its own, so that what else is staged stays out, and stays staged.

What is needed to finish lies in Oda's data folder meanwhile, so that `settle` can also follow a crash.
"""

import codecs
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings

from review_app.errors import Refusal
from review_app.git import edit_backups, real_index, signing
from review_app.git.merging import FileContent
from review_app.repository import branch_state, layout, refs
from review_app.repository.branch_state import OnBranch
from review_app.repository.running import Git, GitFailed
from review_app.state import path_key

FOLDER = "oda-commit"
NO_IDENTITY = (
    "Git does not know who you are. Set your name and address with git config --global user.name NAME "
    "and git config --global user.email ADDRESS, then try again."
)
KEPT_BYTES = 20_000
TRACE_BYTES = 64 * 1024 * 1024
# As `git commit --all` does, it holds the real index's lock, which keeps another commit from starting meanwhile.
LOCKED = """
lock=$1 head=$2; shift 2
(set -C; : > "$lock") || exit 128
trap 'rm -f "$lock"' EXIT
trap 'exit 143' HUP INT PIPE TERM
[ "$(git rev-parse --quiet --verify HEAD)" = "$head" ] || { echo "The branch has moved meanwhile."; exit 128; }
PATH=${GIT_INDEX_FILE%/*}:$PATH git -c gc.auto=0 -c maintenance.auto=false "$@"
"""
# The index already holds the merge's result, so the strategy has nothing to do.
STRATEGY = "oda"

Watch = Callable[[str], None]
"""Is given what git has printed since the last call, several times a second. To stop git, it raises a refusal."""


class HookFailed(Refusal):
    def __init__(self, hook: str, output: str) -> None:
        self.output = output.strip() or "(It printed nothing.)"
        super().__init__(f"The {hook} hook failed, so nothing was committed.\n{self.output}")


class OwnIndex:
    def __init__(self, checkout: OnBranch, unconfined: Git | None, watch: Watch) -> None:
        """With `unconfined`, what git would sign is signed outside the sandbox."""
        self.checkout = checkout
        self.folder = layout.git_folder(checkout.root) / FOLDER
        self.git = _with_own_index(checkout.git)
        self.warnings: list[str] = []
        """What went wrong once the commit was made."""
        self._unconfined = unconfined
        self._watch = watch
        self._signs = False

    @contextmanager
    def holding(
        self, tree: str, *, message: str = "", whole: Collection[Path] = (), merging: str = ""
    ) -> Iterator[None]:
        """Start from the tree. Afterwards the real index follows the commit, where `whole` replaces what was staged."""
        root = self.checkout.root
        branch_state.require_free_index(root)
        try:
            self._begin(tree, message)
            _pending(root).mkdir(parents=True)
            _save(root, "state", {"head": self.checkout.head, "whole": list(map(str, whole)), "merging": merging})
            yield
        finally:
            self.warnings += settle(self.checkout.git)

    def _begin(self, tree: str, message: str) -> None:
        # The files are written from the sandbox, since the agent could put links in their place.
        steps = [
            'rm -rf "$1" && mkdir "$1" && cat > "$1/message"',
            f'echo "#!/bin/sh" > "$1/git-merge-{STRATEGY}" && chmod +x "$1/git-merge-{STRATEGY}"',
            # From a copy, git still knows which files it need not read again, and which it must not.
            '[ ! -f "$1/../index" ] || cp -p "$1/../index" "$GIT_INDEX_FILE"',
            'if [ -n "$2" ]; then git read-tree --reset "$2"; else git read-tree --empty; fi',
            "git config --type=bool --default=false commit.gpgsign",
        ]
        *_, signs = self.git.script("commit", steps, str(self.folder), tree, stdin=os.fsencode(message))
        self._signs = signs == b"true\n"

    def run(self, *arguments: str) -> None:
        """Run the git command with its hooks. Raises unless the branch has moved."""
        root = self.checkout.root
        if refs.read(root).branch != self.checkout.branch:
            raise Refusal("Another branch is checked out by now, so nothing was committed.")
        edit_backups.keep(self.git, self.checkout.head, _pending(root))
        signer = signing.Signer(self.git, self.folder, self._unconfined if self._signs else None)
        lock = str(layout.git_folder(root) / "index.lock")
        command = ["sh", "-c", LOCKED, "sh", lock, self.checkout.head, *signer.options(), *arguments]
        output = b""
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

        def follow(more: bytes) -> None:
            nonlocal output
            output = (output + more)[-KEPT_BYTES:]
            signer.answer()
            self._watch(decoder.decode(more))

        traced = self.git.with_variables(GIT_TRACE2_EVENT=str(self.folder / "trace"))
        try:
            failed = traced.stream(command, follow)
        except Refusal:
            if not _has_committed(self.git, self.checkout.head):
                raise
            self.warnings.append("It was stopped in a hook that runs after the commit.")
            return
        hook = _failed_hook(layout.read_small(self.folder / "trace", most=TRACE_BYTES))
        if failed and not _has_committed(self.git, self.checkout.head):
            raise _failure(arguments[0], hook, output)
        _save(root, "committed", True)
        if hook:
            self.warnings.append(f"The {hook} hook failed.")

    def put_back_edits(self) -> None:
        """Put back the edits that the last run's hooks took off the disk."""
        _put_back_edits(self.checkout.git, self.checkout.head)

    def before_run(self, name: Path) -> FileContent:
        return edit_backups.copy_of(_pending(self.checkout.root), name)

    def take_back(self) -> None:
        """Move the branch back to where it was before the run."""
        root = self.checkout.root
        move = ["HEAD", self.checkout.head] if self.checkout.head else ["-d", "HEAD"]
        self.git.run("update-ref", "-m", "oda: a hook added what was not chosen", *move, refs.read(root).head)
        _save(root, "committed", False)


def _failure(command: str, hook: str, output: bytes) -> Refusal:
    if hook:
        return HookFailed(hook, output.decode(errors="replace"))
    if b"Please tell me who you are" in output or b"fatal: empty ident name" in output:
        return Refusal(NO_IDENTITY)
    return GitFailed(command, output)


def _failed_hook(trace: bytes) -> str:
    """Return the hook that failed in the last run, from git's trace. Git's own output does not name it."""
    hooks = {}
    failed = ""
    for line in trace.splitlines():
        try:
            event = json.loads(line)
            if "/" in event["sid"]:  # It is of a git that a hook started.
                continue
            if event["event"] == "start":
                failed = ""
            elif event["event"] == "child_start":
                hooks[event["child_id"]] = event.get("hook_name", "")
            elif event["event"] == "child_exit" and event["code"]:
                failed = hooks[event["child_id"]] or failed
        except (ValueError, LookupError, TypeError):
            continue
    return str(failed)[:40]


def settle(git: Git) -> list[str]:
    """Finish any run of git in this checkout, which the caller holds, and return warnings."""
    root = git.folder
    warnings = []
    if state := _load(root, "state"):
        if _load(root, "committed") or _has_committed(_with_own_index(git), state["head"]):
            warnings = real_index.follow_commit(git, state["head"], set(map(os.fsencode, state["whole"])))
        else:
            _put_back_edits(git, state["head"])
            _end_merge(git, state["merging"])
    shutil.rmtree(_pending(root), ignore_errors=True)
    folder = layout.git_folder(root) / FOLDER
    if os.path.lexists(folder):
        git.program(["rm", "-rf", str(folder)])
    return warnings


def _put_back_edits(git: Git, head: str) -> None:
    if (layout.git_folder(git.folder) / FOLDER / "index").exists():
        edit_backups.put_back(_with_own_index(git), head, _pending(git.folder))


def _end_merge(git: Git, commit: str) -> None:
    """Forget the merge of that commit, which git leaves under way when a hook refuses it."""
    if commit and git.line("rev-parse", "--quiet", "--verify", "MERGE_HEAD", or_exit=1) == commit:
        git.run("merge", "--quit")


def _with_own_index(git: Git) -> Git:
    return git.with_variables(GIT_INDEX_FILE=str(layout.git_folder(git.folder) / FOLDER / "index"))


def _has_committed(own: Git, head: str) -> bool:
    """Return whether the branch has moved by this index's git, and not by the person's after a crash."""
    now = refs.read(own.folder).checked().head
    if now in (head, ""):
        return False
    return not own.try_run("diff-index", "--cached", "--quiet", now, "--").returncode


def _pending(root: Path) -> Path:
    return Path(settings.ODA_DATA_DIR, "commits", path_key(root))


def _save(root: Path, name: str, value: object) -> None:
    staged = _pending(root) / "staged"
    staged.write_text(json.dumps(value))
    staged.replace(_pending(root) / name)


def _load(root: Path, name: str) -> Any:
    path = _pending(root) / name
    return json.loads(path.read_text()) if path.exists() else None
