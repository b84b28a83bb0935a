"""Makes a commit from chosen files, through an index of its own. The working files are never written.

It takes the steps of `git commit` one by one, since hooks must run in the sandbox and signing outside it. The real
index and then the branch change last, so a process that dies leaves at worst the chat's changes staged.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import commit_plan, entries, line_merge, outside
from review_app.git.branch_state import OnBranch, fields, on_branch, require_free_index
from review_app.git.commit_plan import CommitItem, Take
from review_app.git.entries import Entry
from review_app.git.hooks import Hooks
from review_app.git.runner import Git, GitFailed
from review_app.state import digest
from review_app.storage.files import display

MESSAGE_BYTES = 100_000
CHANGED = "changed after it was chosen, so nothing was committed. Open Commit again."
NO_IDENTITY = (
    "Git does not know who you are. Set your name and address with git config --global user.name NAME "
    "and git config --global user.email ADDRESS, then try again."
)
NEW_INDEX = 'rm -f "$1" "$1.lock" && if [ -f "$0" ]; then cp -p "$0" "$1"; fi'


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


def commit(
    checkout: OnBranch, access: Access, items: Sequence[CommitItem], message: str, unconfined: Git | None
) -> Commit:
    """With `unconfined`, a commit that git would sign is signed outside the sandbox."""
    git = checkout.git
    require_free_index(checkout)
    identity = _identity(git)
    with _own_index(checkout) as own:
        hooks = Hooks(own.with_variables(**identity))
        _stage(own, checkout, items)
        planned_tree = own.line("write-tree")
        _run_pre_commit(own, hooks, planned_tree)
        final_message = _message_after_hooks(checkout, hooks, message)
        tree = own.line("write-tree")
    before = entries.in_tree(git, checkout.head)
    after = entries.in_tree(git, tree)
    if before == after:
        raise Refusal("The chosen files are already as they are in the last commit, so there is nothing to commit.")
    commit_id = _write_commit(checkout, tree, final_message, identity, unconfined)
    if on_branch(git, access) != checkout:
        raise Refusal(f"The branch {CHANGED}")
    subject = final_message.decode(errors="replace").partition("\n")[0]
    staged = entries.in_index(git)
    to_stage, left_alone = _index_after(git, staged, before, after, items)
    _move_index_and_branch(checkout, commit_id, subject, staged, to_stage)

    def shown(name: bytes) -> str:
        return display(access.workspace, checkout.root / os.fsdecode(name))

    warnings = [f"What you had staged of {shown(name)} overlaps with it, and is left as it was." for name in left_alone]
    if tree != planned_tree:
        warnings.append("A hook changed what was committed.")
    warnings += _run_post_commit(git)
    return Commit(commit_id, checkout.branch, subject, list(map(shown, entries.differing(before, after))), warnings)


def _identity(git: Git) -> dict[str, str]:
    """As variables, which hooks expect, and which hold outside the sandbox too."""
    variables = {}
    for role in ("AUTHOR", "COMMITTER"):
        found = git.attempt("var", f"GIT_{role}_IDENT")
        if found.returncode:
            raise Refusal(NO_IDENTITY)
        name, _, rest = os.fsdecode(found.stdout).partition(" <")
        variables[f"GIT_{role}_NAME"] = name
        variables[f"GIT_{role}_EMAIL"] = rest.partition(">")[0]
    return variables


@contextmanager
def _own_index(checkout: OnBranch) -> Iterator[Git]:
    """It starts as a copy, so that git still knows which files it need not read again."""
    index = str(checkout.git_folder / "oda-commit-index")
    own = checkout.git.with_variables(GIT_INDEX_FILE=index)
    try:
        _shell(own, NEW_INDEX, str(checkout.git_folder / "index"), index)
        own.run("read-tree", "--reset", checkout.head)
        yield own
    finally:
        own.program(["rm", "-f", index])


def _stage(own: Git, checkout: OnBranch, items: Sequence[CommitItem]) -> None:
    exact: dict[bytes, Entry | None] = {}
    from_disk = []
    for item in items:
        if item.take == Take.PART:
            as_path = f"--path={os.fsdecode(item.in_git)}"
            exact[item.in_git] = Entry(item.mode, own.line("hash-object", "-w", as_path, "--stdin", stdin=item.content))
        elif item.on_disk.exists:
            from_disk.append(item.in_git + b"\0")
        else:
            exact[item.in_git] = None
    if exact:
        entries.put_in_index(own, exact, checkout.head)
    if from_disk:
        own.run("update-index", "--add", "-z", "--stdin", stdin=b"".join(from_disk))
    for item in items:
        if not commit_plan.state_of(item.path, like=item.on_disk).same(item.on_disk):
            raise Refusal(f'"{item.name}" {CHANGED}')


def _run_pre_commit(own: Git, hooks: Hooks, planned_tree: str) -> None:
    """A hook that runs `git add` may sweep in the very edits that were left out."""
    if not hooks.has("pre-commit"):
        return
    left_out = _unstaged(own)
    hooks.run("pre-commit")
    changed_by_hook = entries.differing(entries.in_tree(own, planned_tree), entries.in_index(own))
    swept_in = sorted(left_out.intersection(changed_by_hook) - _unstaged(own))
    if swept_in:
        name = swept_in[0].decode(errors="backslashreplace")
        raise Refusal(
            f'The pre-commit hook added changes in "{name}" that were not chosen, so nothing was committed. '
            "Commit or stash those first."
        )


def _unstaged(git: Git) -> set[bytes]:
    return set(fields(git.run("ls-files", "-z", "--modified", "--others", "--exclude-standard")))


def _message_after_hooks(checkout: OnBranch, hooks: Hooks, message: str) -> bytes:
    file = str(checkout.git_folder / "COMMIT_EDITMSG")
    _shell(checkout.git, 'git stripspace > "$0"', file, stdin=os.fsencode(message))
    hooks.run("prepare-commit-msg", file, "message")
    hooks.run("commit-msg", file)
    final = _shell(checkout.git, 'git stripspace < "$0"', file)
    check_message(os.fsdecode(final))
    return final


def _write_commit(
    checkout: OnBranch, tree: str, message: bytes, identity: Mapping[str, str], unconfined: Git | None
) -> str:
    command = ("commit-tree", tree, "-p", checkout.head)
    if checkout.git.line("config", "--type=bool", "--default=false", "commit.gpgsign") == "false":
        return checkout.git.line(*command, stdin=message)
    try:
        if unconfined is None:
            return checkout.git.line(*command, "-S", stdin=message)
        with outside.git_for(checkout, unconfined) as git:
            return git.with_variables(**identity).line(*command, "-S", stdin=message)
    except GitFailed as failure:
        raise Refusal(
            f"Git could not sign the commit, so nothing was committed. Check or unlock your key.\n{failure.output}"
        ) from failure


def _index_after(
    git: Git,
    staged: Mapping[bytes, Entry],
    before: Mapping[bytes, Entry],
    after: Mapping[bytes, Entry],
    items: Sequence[CommitItem],
) -> tuple[dict[bytes, Entry | None], list[bytes]]:
    """The entries with which what is staged stays staged, and the files for which there are none."""
    whole_files = {item.in_git: item for item in items if item.take != Take.PART}
    to_stage: dict[bytes, Entry | None] = {}
    left_alone = []
    for name in entries.differing(before, after):
        try:
            to_stage[name] = _restaged(git, before.get(name), staged.get(name), after.get(name), whole_files.get(name))
        except line_merge.Overlap:
            left_alone.append(name)
    return to_stage, left_alone


def _restaged(
    git: Git, old: Entry | None, staged: Entry | None, new: Entry | None, whole: CommitItem | None
) -> Entry | None:
    if staged in (old, new):
        return new
    if staged is None:
        raise line_merge.Overlap
    contents = entries.read_blobs(git, {entry.blob for entry in (old, staged, new) if entry})
    content = contents[staged.blob]
    is_earlier_state = whole is not None and digest(content) in whole.earlier_digests
    is_only_announced = old is None and not content  # As `git add --intent-to-add` leaves it.
    if is_earlier_state or is_only_announced:
        return new
    if old is None or new is None:
        raise line_merge.Overlap
    merged = line_merge.merge(contents[old.blob], content, contents[new.blob])
    mode = new.mode if staged.mode == old.mode else staged.mode
    return Entry(mode, git.line("hash-object", "-w", "--stdin", stdin=merged or b""))


def _move_index_and_branch(
    checkout: OnBranch,
    commit_id: str,
    subject: str,
    staged: Mapping[bytes, Entry],
    to_stage: Mapping[bytes, Entry | None],
) -> None:
    require_free_index(checkout)
    entries.put_in_index(checkout.git, to_stage, checkout.head)
    try:
        checkout.git.run("update-ref", "-m", f"commit: {subject}", "HEAD", commit_id, checkout.head)
    except Refusal:
        entries.put_in_index(checkout.git, {name: staged.get(name) for name in to_stage}, checkout.head)
        raise


def _run_post_commit(git: Git) -> list[str]:
    """The commit stands whatever happens here, so a failure is only a warning."""
    try:
        git.attempt("update-index", "-q", "--refresh")
        Hooks(git).run("post-commit")
    except Refusal:
        return ["The post-commit hook failed."]
    return []


def _shell(git: Git, script: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """Files in the git folder are written from the sandbox too, since the agent could put links in their place."""
    done = git.program(["sh", "-c", script, *arguments], stdin=stdin)
    if done.returncode:
        raise GitFailed("commit", done.stderr)
    return done.stdout
