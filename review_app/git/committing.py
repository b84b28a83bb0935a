"""Makes a commit from chosen files, through an index of its own. The working files are never written.

It takes the steps of `git commit` one by one, since hooks must run in the sandbox and signing outside it. The real
index and then the branch change last, so a process that dies leaves at worst the chat's changes staged.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from review_app import line_merge
from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import commit_plan
from review_app.git.commit_plan import CommitItem, Take
from review_app.repository import credentials, layout, objects, refs
from review_app.repository.branch_state import OnBranch, on_branch, require_free_index
from review_app.repository.objects import GitFile, Tree
from review_app.repository.running import Git, GitFailed, as_fields, fields
from review_app.state import digest
from review_app.storage.files import display, open_folder

MESSAGE_BYTES = 100_000
CHANGED = "changed after it was chosen, so nothing was committed. Open Commit again."
NO_IDENTITY = (
    "Git does not know who you are. Set your name and address with git config --global user.name NAME "
    "and git config --global user.email ADDRESS, then try again."
)
OWN_INDEX = "oda-commit-index"
HOOK_SECONDS = 600
HOOK_CHARACTERS = 20_000
# Git gives its hooks its own programs on the path.
RUN_HOOK = 'PATH="$(git --exec-path):$PATH"; exec "$0" "$@" 2>&1'


class HookFailed(Refusal):
    def __init__(self, hook: str, output: bytes) -> None:
        self.hook = hook
        printed = output.decode(errors="replace").strip()[-HOOK_CHARACTERS:] or "(It printed nothing.)"
        super().__init__(f"The {hook} hook failed, so nothing was committed.\n{printed}")

    @property
    def output(self) -> str:
        return str(self).partition("\n")[2]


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


@dataclass(frozen=True)
class Setup:
    """What git says before a commit is built."""

    identity: dict[str, str]
    """As variables, which hooks expect, and which hold outside the sandbox too."""
    signs: bool
    hooks: Path
    at_head: Tree

    def has_hook(self, name: str) -> bool:
        return os.access(self.hooks / name, os.X_OK)

    def run_hook(self, git: Git, name: str, *arguments: str) -> None:
        if not self.has_hook(name):
            return
        git = git.with_variables(GIT_EDITOR=":")
        done = git.program(["sh", "-c", RUN_HOOK, str(self.hooks / name), *arguments], seconds=HOOK_SECONDS)
        if done.returncode:
            raise HookFailed(name, done.stdout + done.stderr)


@dataclass(frozen=True)
class Draft:
    """The commit as it stands in its own index and its message file."""

    tree: str
    files: Tree
    message: bytes


def commit(
    checkout: OnBranch, access: Access, items: Sequence[CommitItem], message: str, unconfined: Git | None
) -> Commit:
    """Commit the items. With `unconfined`, a commit that git would sign is signed outside the sandbox."""
    git = checkout.git
    require_free_index(checkout.root)
    git_folder = layout.git_folder(checkout.root)
    own = git.with_variables(GIT_INDEX_FILE=str(git_folder / OWN_INDEX))
    try:
        setup = _set_up(own, git_folder, checkout.head, message)
        planned = _stage(own, git_folder, checkout.head, items)
        final = _after_hooks(own.with_variables(**setup.identity), git_folder, setup, planned)
    finally:
        with suppress(OSError), open_folder(git_folder) as folder:
            if access.may_write(git_folder):
                os.unlink(OWN_INDEX, dir_fd=folder)
    check_message(os.fsdecode(final.message))
    changed = objects.differing(setup.at_head, final.files)
    if not changed:
        raise Refusal("The chosen files are already as they are in the last commit, so there is nothing to commit.")
    commit_id = _write_commit(checkout, final, setup, unconfined)
    if on_branch(git, access) != checkout:
        raise Refusal(f"The branch {CHANGED}")
    subject = final.message.decode(errors="replace").partition("\n")[0]
    staged = objects.in_index(git)
    to_stage, left_alone = _index_after(git, staged, setup.at_head, final.files, items)
    _move_index_and_branch(checkout, commit_id, subject, staged, to_stage)

    def shown(name: bytes) -> str:
        return display(access.workspace, checkout.root / os.fsdecode(name))

    warnings = [f"What you had staged of {shown(name)} overlaps with it, and is left as it was." for name in left_alone]
    if final.tree != planned.tree:
        warnings.append("A hook changed what was committed.")
    try:
        setup.run_hook(git, "post-commit")
    except Refusal:
        warnings.append("The post-commit hook failed.")
    return Commit(commit_id, checkout.branch, subject, list(map(shown, changed)), warnings)


def _set_up(own: Git, git_folder: Path, head: str, message: str) -> Setup:
    """Read git's settings, and write the message and an index that matches HEAD.

    They are written from the sandbox too, since the agent could put links in their place.
    """
    steps = [
        "git var GIT_AUTHOR_IDENT && git var GIT_COMMITTER_IDENT || exit 0",
        "git config --type=bool --default=false commit.gpgsign",
        "git rev-parse --git-path hooks",
        'git ls-tree -r -z "$2"',
        'git stripspace > "$1/COMMIT_EDITMSG"',
        'rm -f "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock"',
        # From a copy, git still knows which files it need not read again.
        '[ ! -f "$1/index" ] || cp -p "$1/index" "$GIT_INDEX_FILE"',
        'git read-tree --reset "$2"',
    ]
    people, *answers = own.script("commit", steps, str(git_folder), head, stdin=os.fsencode(message))
    found = re.findall(r"(?m)^(.*?) <(.*?)>", os.fsdecode(people))
    if len(found) != 2:
        raise Refusal(NO_IDENTITY)
    signs, hooks, tree = answers[:3]
    identity: dict[str, str] = {}
    for role, (name, address) in zip(("AUTHOR", "COMMITTER"), found, strict=True):
        identity |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": address}
    return Setup(identity, signs == b"true\n", own.folder / os.fsdecode(hooks[:-1]), objects.parse_tree(tree))


def _stage(own: Git, git_folder: Path, head: str, items: Sequence[CommitItem]) -> Draft:
    exact: dict[bytes, GitFile | None] = {}
    from_disk = []
    for item in items:
        if item.take == Take.PART:
            blob = own.line("hash-object", "-w", f"--path={os.fsdecode(item.in_git)}", "--stdin", stdin=item.content)
            exact[item.in_git] = GitFile(item.mode, blob)
        elif item.on_disk.exists:
            from_disk.append(item.in_git)
        else:
            exact[item.in_git] = None
    if exact:
        own.run("update-index", "-z", "--index-info", stdin=objects.index_info(exact, head))
    draft = _draft(own, git_folder, adding=from_disk)
    for item in items:
        if not commit_plan.state_of(item.path, like=item.on_disk).same(item.on_disk):
            raise Refusal(f'"{item.name}" {CHANGED}')
    return draft


def _draft(own: Git, git_folder: Path, adding: Sequence[bytes] = ()) -> Draft:
    steps = [
        "git update-index --add -z --stdin",
        'tree=$(git write-tree) && printf "$tree"',
        'git ls-tree -r -z "$tree"',
        'git stripspace < "$1/COMMIT_EDITMSG"',
    ]
    _, tree, files, message = own.script("commit", steps, str(git_folder), stdin=as_fields(adding))
    return Draft(tree.decode(), objects.parse_tree(files), message)


def _after_hooks(own: Git, git_folder: Path, setup: Setup, planned: Draft) -> Draft:
    if not any(map(setup.has_hook, ("pre-commit", "prepare-commit-msg", "commit-msg"))):
        return planned
    if setup.has_hook("pre-commit"):
        _run_pre_commit(own, setup, planned)
    message_file = str(git_folder / "COMMIT_EDITMSG")
    setup.run_hook(own, "prepare-commit-msg", message_file, "message")
    setup.run_hook(own, "commit-msg", message_file)
    return _draft(own, git_folder)


def _run_pre_commit(own: Git, setup: Setup, planned: Draft) -> None:
    """Run the hook, and refuse if its `git add` swept in the very edits that were left out."""
    left_out = _unstaged(own)
    setup.run_hook(own, "pre-commit")
    changed_by_hook = objects.differing(planned.files, objects.in_index(own))
    swept_in = sorted(left_out.intersection(changed_by_hook) - _unstaged(own))
    if swept_in:
        name = swept_in[0].decode(errors="backslashreplace")
        raise Refusal(
            f'The pre-commit hook added changes in "{name}" that were not chosen, so nothing was committed. '
            "Commit or stash those first."
        )


def _unstaged(git: Git) -> set[bytes]:
    return set(fields(git.run("ls-files", "-z", "--modified", "--others", "--exclude-standard")))


def _write_commit(checkout: OnBranch, draft: Draft, setup: Setup, unconfined: Git | None) -> str:
    command = ("commit-tree", draft.tree, "-p", checkout.head)
    if not setup.signs:
        return checkout.git.line(*command, stdin=draft.message)
    try:
        if unconfined is None:
            return checkout.git.line(*command, "-S", stdin=draft.message)
        with credentials.git_for(checkout.root, unconfined) as git:
            return git.with_variables(**setup.identity).line(*command, "-S", stdin=draft.message)
    except GitFailed as failure:
        raise Refusal(
            f"Git could not sign the commit, so nothing was committed. Check or unlock your key.\n{failure.output}"
        ) from failure


def _index_after(
    git: Git, staged: Tree, before: Tree, after: Tree, items: Sequence[CommitItem]
) -> tuple[dict[bytes, GitFile | None], list[bytes]]:
    """Return what to put in the real index so that staged work stays staged, and the files where that cannot be."""
    whole_files = {item.in_git: item for item in items if item.take != Take.PART}
    to_stage: dict[bytes, GitFile | None] = {}
    left_alone = []
    for name in objects.differing(before, after):
        try:
            to_stage[name] = _restaged(git, before.get(name), staged.get(name), after.get(name), whole_files.get(name))
        except line_merge.Overlap:
            left_alone.append(name)
    return to_stage, left_alone


def _restaged(
    git: Git, old: GitFile | None, staged: GitFile | None, new: GitFile | None, whole: CommitItem | None
) -> GitFile | None:
    if staged in (old, new):
        return new
    if staged is None:
        raise line_merge.Overlap
    contents = objects.read_blobs(git, {file.blob for file in (old, staged, new) if file})
    content = contents[staged.blob]
    is_earlier_state = whole is not None and digest(content) in whole.earlier_digests
    is_only_announced = old is None and not content  # As `git add --intent-to-add` leaves it.
    if is_earlier_state or is_only_announced:
        return new
    if old is None or new is None:
        raise line_merge.Overlap
    merged = line_merge.merge(contents[old.blob], content, contents[new.blob])
    mode = new.mode if staged.mode == old.mode else staged.mode
    return GitFile(mode, git.line("hash-object", "-w", "--stdin", stdin=merged or b""))


def _move_index_and_branch(
    checkout: OnBranch, commit_id: str, subject: str, staged: Tree, to_stage: Mapping[bytes, GitFile | None]
) -> None:
    git = checkout.git
    require_free_index(checkout.root)
    steps = [
        "git update-index -z --index-info",
        'git update-ref -m "commit: $1" HEAD "$2" "$3"',
        "git update-index -q --refresh || true",
    ]
    info = objects.index_info(to_stage, checkout.head)
    try:
        git.script("commit", steps, subject, commit_id, checkout.head, stdin=info)
    except Refusal:
        # Time may have run out after the branch moved, and then the commit stands.
        if refs.read(checkout.root).head != commit_id:
            as_it_was = objects.index_info({name: staged.get(name) for name in to_stage}, checkout.head)
            git.run("update-index", "-z", "--index-info", stdin=as_it_was)
            raise
