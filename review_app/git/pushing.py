"""Pushes a branch to the branch of the same name. Nothing is forced, no hook runs, and nobody is asked anything."""

import os
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import remotes
from review_app.git.remotes import Remote
from review_app.repository import layout
from review_app.repository.branch_state import OnBranch
from review_app.repository.private_git import as_config
from review_app.repository.running import SHOWN_CHARACTERS, Git
from review_app.storage.files import open_folder

SECONDS = 600
NOBODY_TO_ASK = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
ONLY_THE_BRANCH = ("--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
NETWORK_PROTOCOLS = "https:http:ssh:git"
REMEDIES = {
    r"could not read (Username|Password)|Authentication failed": (
        "The remote asks for a password, which Oda cannot type. Store one with a git credential helper "
        "(for GitHub, run gh auth setup-git), or use an SSH address with a key in ssh-agent."
    ),
    r"Permission denied \(": (
        "The remote accepted no SSH key, and Oda cannot type a passphrase. Load your key with ssh-add, "
        "and start Oda where that agent is known."
    ),
    r"Host key verification failed": "SSH does not know this host's key. Connect once from a terminal, and check it.",
    r"\[rejected\] \((fetch first|non-fast-forward|needs force)\)": (
        "The remote's branch has commits that yours lacks, and Oda never forces a push. Pull them, then push again."
    ),
}


@dataclass(frozen=True)
class Push:
    branch: str
    remote: Remote
    was_up_to_date: bool
    pull_request_link: str


def push(checkout: OnBranch, remote: Remote, git: Git) -> Push:
    """Push the checkout's branch with `git`, which need not know the repository's branches or remotes."""
    _refuse_large_file_storage(checkout)
    refspec = f"{checkout.head}:refs/heads/{checkout.branch}"
    git = git.with_variables(**NOBODY_TO_ASK)
    done = git.try_run("push", *ONLY_THE_BRANCH, "--", remote.url, refspec, seconds=SECONDS)
    printed = remotes.without_credentials((done.stdout + done.stderr).decode(errors="replace"))
    if done.returncode:
        raise Refusal(_explained(printed))
    tracking = f"refs/remotes/{remote.name}/{checkout.branch}"
    checkout.git.try_run("update-ref", "-m", "update by push", tracking, checkout.head)
    link = ""
    if not remotes.is_base_branch(checkout, remote):
        link = remotes.pull_request_link(remote.url, checkout.branch, printed)
    return Push(checkout.branch, remote, b"\n=\t" in done.stdout, link)


def _refuse_large_file_storage(checkout: OnBranch) -> None:
    """Refuse Git LFS, whose hook uploads the contents. Without that, the remote would get pointers to nothing."""
    found = checkout.git.try_run("ls-files", "--", ":(attr:filter=lfs)")
    if found.stdout:
        raise Refusal("This repository uses Git LFS, which needs a hook that Oda does not run. Push from a terminal.")


def _explained(printed: str) -> str:
    for pattern, remedy in REMEDIES.items():
        if re.search(pattern, printed):
            return remedy
    return f"git push failed: {printed.strip()[-SHOWN_CHARACTERS:]}"


def set_upstream(checkout: OnBranch, remote: Remote, access: Access) -> None:
    """Make a branch without an upstream follow its pushed copy. If that fails, the next push tries again."""
    common = layout.common_folder(checkout.root)
    section = f"branch.{checkout.branch}"
    if f"{section}.merge" in checkout.settings() or not access.may_write(common):
        return
    text = as_config(f"{section}.remote", remote.name) + as_config(f"{section}.merge", f"refs/heads/{checkout.branch}")
    with suppress(OSError), open_folder(common) as folder:
        _append_to_config(folder, b"\n" + text)


def _append_to_config(folder: int, text: bytes) -> None:
    """Append in place. Git would rename a new file over it, lifting its read-only mount in every running sandbox."""
    with ExitStack() as stack:
        os.close(os.open("config.lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder))
        stack.callback(os.unlink, "config.lock", dir_fd=folder)
        handle = os.open("config", os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        stack.callback(os.close, handle)
        status = os.fstat(handle)
        # A hard link could lead out of the repository, and half a setting would make git refuse the whole file.
        if status.st_nlink == 1 and os.write(handle, text) < len(text):
            os.ftruncate(handle, status.st_size)
