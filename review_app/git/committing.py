"""Commits chosen files with `git commit`, which runs the hooks and filters."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import commit_plan, merging
from review_app.git.commit_plan import CommitItem
from review_app.git.merging import FileContent
from review_app.git.own_index import HookFailed, OwnIndex
from review_app.git.trees import names_in
from review_app.repository import objects
from review_app.repository.objects import GitFile
from review_app.repository.running import Git, as_fields
from review_app.storage import disk
from review_app.storage.files import display

MESSAGE_BYTES = 100_000
CHANGED = "changed after it was chosen, so nothing was committed. Open Commit again."
LIST_UNSTAGED = "git ls-files -z --modified --others --exclude-standard"
NOTHING_NEW = "The chosen files are already as they are in the last commit, so there is nothing to commit."


@dataclass(frozen=True)
class Commit:
    id: str
    branch: str
    subject: str
    files: list[str]
    warnings: list[str]


def check_message(message: str) -> None:
    if not message.strip():
        raise Refusal("The commit message is empty. Say what the commit does.")
    if "\0" in message:
        raise Refusal("The commit message holds a NUL character, which git does not allow. Remove it.")
    if len(os.fsencode(message)) > MESSAGE_BYTES:
        raise Refusal("The commit message is larger than 100 KB. Shorten it.")


def commit(index: OwnIndex, access: Access, items: Sequence[CommitItem], message: str) -> Commit:
    head = index.checkout.head
    with index.holding(head, message=message, whole=[item.in_git for item in items if not item.part]):
        planned, left_out = _stage(index, items)
        try:
            _run(index)
        except HookFailed:
            index.put_back_edits()
            fixed = [_as_fixed(index, item) for item in items]
            if fixed == list(items):
                raise
            _stage(index, fixed)
            _run(index)
        steps = ['git diff-tree -r --name-only --no-renames -z "$1" HEAD --', LIST_UNSTAGED]
        by_hooks, unstaged = (set(names_in(listed)) for listed in index.git.script("diff-tree", steps, planned))
        if swept_in := sorted((left_out & by_hooks) - unstaged):
            index.take_back()
            raise Refusal(
                f'A hook added changes in "{swept_in[0]}" that were not chosen, so nothing was committed. '
                "Tick that file whole, or stash those changes first."
            )
    rewritten = unstaged.intersection(item.in_git for item in items) - left_out
    warnings = ["A hook changed what was committed."] if by_hooks else []
    warnings += [f"{name} changed while the hooks ran, and that is not committed." for name in sorted(rewritten)]
    return described(index, access, warnings)


def _stage(index: OwnIndex, items: Sequence[CommitItem]) -> tuple[str, set[Path]]:
    """Stage the items in the commit's index. Return its tree, and the files with changes that stay out of it."""
    exact: dict[bytes, GitFile | None] = {}
    for item in items:
        if item.part:
            blob = index.git.line("hash-object", "-w", f"--path={item.in_git}", "--stdin", stdin=item.part.content)
            exact[bytes(item.in_git)] = GitFile(item.part.state.git_mode, blob)
        elif item.is_only_staged or item.is_removed:
            exact[bytes(item.in_git)] = item.staged if item.is_only_staged else None
    if exact:
        index.git.run("update-index", "-z", "--index-info", stdin=objects.index_info(exact, index.checkout.root))
    from_disk = as_fields(item.in_git for item in items if bytes(item.in_git) not in exact)
    steps = ["git update-index --add --replace -z --stdin", "git write-tree", "git diff --cached --name-only -z --"]
    _, tree, changed, unstaged = index.git.script("add", [*steps, LIST_UNSTAGED], stdin=from_disk)
    for item in items:
        if not commit_plan.state_of(item.path, like=item.on_disk).same(item.on_disk):
            raise Refusal(f'"{item.name}" {CHANGED}')
    if not changed:
        raise Refusal(NOTHING_NEW)
    return tree.decode().strip(), set(names_in(unstaged))


def _run(index: OwnIndex) -> None:
    index.run("commit", "--quiet", "--file", str(index.folder / "message"))


def _as_fixed(index: OwnIndex, item: CommitItem) -> CommitItem:
    """Return the item with what a hook has rewritten in its file."""
    now = commit_plan.state_of(item.path, like=item.on_disk)
    if now.same(item.on_disk) or item.is_removed:
        return item
    fixed = replace(item, on_disk=now, is_only_staged=False)
    if item.part:
        before = index.before_run(item.in_git)
        after = FileContent(now.mode, disk.read_file(item.path)[1] or b"")
        # A fix to the lines that are left out stays out with them.
        if isinstance(merged := merging.merge(before, item.part, after), FileContent):
            return replace(fixed, part=merged)
    return fixed


def described(index: OwnIndex, access: Access, warnings: list[str]) -> Commit:
    """Return the commit that git has just made."""
    checkout = index.checkout
    steps = [
        "git log -1 --no-show-signature --format='%H %s'",
        'git diff-tree -r --name-only --no-renames -z "${1:-$(git hash-object -t tree /dev/null)}" HEAD --',
    ]
    log, changed = checkout.git.script("log", steps, checkout.head)
    commit_id, _, subject = log.decode(errors="replace").rstrip("\n").partition(" ")
    files = [display(access.workspace, checkout.root / name) for name in names_in(changed)]
    return Commit(
        commit_id, checkout.branch, subject, files, [*warnings, *index.warnings, *missing_hooks(checkout.git)]
    )


def missing_hooks(git: Git) -> list[str]:
    """Return a warning if git's settings name a folder of hooks that is not there, which git passes over in silence."""
    steps = ['folder=$(git config --type=path core.hooksPath) && [ ! -e "$folder" ] && printf %s "$folder" || true']
    folder = os.fsdecode(git.script("config", steps)[0])
    if not folder:
        return []
    return [f"Git's hooks folder, {folder}, is missing here, so none of its hooks runs."]
