"""Pushes a branch to the branch of the same name. Nothing is forced, no hook runs, and nobody is asked anything."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import remotes
from review_app.git.own_index import Watch
from review_app.git.remotes import Remote
from review_app.repository import credentials, layout
from review_app.repository.branch_state import OnBranch
from review_app.repository.private_git import as_config
from review_app.repository.refs import BRANCHES, REMOTES
from review_app.repository.running import SHOWN_CHARACTERS, Git
from review_app.storage.files import open_folder

NOBODY_TO_ASK = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
ONLY_THE_BRANCH = ("--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
NETWORK_PROTOCOLS = "https:http:ssh:git"
FOR_PARTIAL_CLONES = re.compile(r"remote\..+\.(promisor|partialclonefilter)")
ASKS_FOR_PASSWORD = re.compile(r"could not read (Username|Password)|Authentication failed|credentials for .* not found")
REMEDIES = {
    r"'lfs' is not a git command": "This repository uses Git LFS, which is not installed. Install git-lfs.",
    r"Permission denied \(": (
        "The remote accepted no SSH key, and Oda cannot type a passphrase. Load your key with ssh-add, "
        "and start Oda where that agent is known."
    ),
    r"Host key verification failed": "SSH does not know this host's key. Connect once from a terminal, and check it.",
    r"\[rejected\] \((fetch first|non-fast-forward|needs force)\)": (
        "The remote's branch has commits that yours lacks, and Oda never forces a push. Pull them, then push again."
    ),
}


class NoPassword(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "The remote asks for a password, which Oda cannot type. Store one with a git credential helper "
            "(for GitHub, run gh auth setup-git), or use an SSH address with a key in ssh-agent."
        )


def push(checkout: OnBranch, remote: Remote, git: Git, watch: Watch) -> str:
    """Push the checkout's branch with `git`, which need not know the repository's branches. Return what it printed."""
    git = git.with_variables(**NOBODY_TO_ASK)
    if uses_lfs(checkout):
        # This is what the hook of Git LFS would do. Without it, the remote would get pointers to nothing.
        _run(git, watch, "-c", f"remote.{remote.name}.pushurl={remote.url}", "lfs", "push", remote.name, checkout.head)
    refspec = f"{checkout.head}:refs/heads/{checkout.branch}"
    printed = _run(git, watch, "push", *ONLY_THE_BRANCH, "--", remote.url, refspec)
    tracking = f"refs/remotes/{remote.name}/{checkout.branch}"
    checkout.git.try_run("update-ref", "-m", "update by push", tracking, checkout.head)
    return printed


def _run(git: Git, watch: Watch, *arguments: str) -> str:
    output = bytearray()

    def follow(more: bytes) -> None:
        output.extend(more)
        watch(remotes.without_credentials(more.decode(errors="replace")))

    failed = git.stream(["git", *arguments], follow)
    printed = remotes.without_credentials(output.decode(errors="replace"))
    if failed:
        raise NoPassword if ASKS_FOR_PASSWORD.search(printed) else Refusal(_explained(printed))
    return printed


def uses_lfs(checkout: OnBranch) -> bool:
    return bool(checkout.git.try_run("ls-files", "--", ":(attr:filter=lfs)").stdout)


def lfs_server(checkout: OnBranch) -> str:
    """Return the address that the committed `.lfsconfig` gives for large files, or ""."""
    found = checkout.git.try_run("config", "--blob", f"{checkout.head}:.lfsconfig", "lfs.url")
    return os.fsdecode(found.stdout).strip()


def as_header(site: str, token: str) -> dict[str, str]:
    """Return the setting that signs in to a forge with a token. As a password, a credential helper would store it."""
    encoded = base64.b64encode(f"oauth2:{token}".encode()).decode()
    return {f"http.{site}/.extraheader": f"Authorization: Basic {encoded}"}


@contextmanager
def with_persons_keys(
    checkout: OnBranch, remote: Remote, unconfined: Git, lfs_url: str, more_settings: Mapping[str, str] | None = None
) -> Iterator[Git]:
    """Yield git outside the sandbox. It knows the remote, to get from there what a partial clone lacks."""
    known = checkout.settings()
    settings = {"lfs.storage": str(layout.common_folder(checkout.root) / "lfs"), **(more_settings or {})}
    if lfs_url and "lfs.url" not in known:
        settings["lfs.url"] = lfs_url
    promisors = [match[1] for name in known if (match := re.fullmatch(r"remote\.(.+)\.promisor", name))]
    for name in {remote.name, *promisors}:
        settings[f"remote.{name}.url"] = checkout.git.line("remote", "get-url", "--", name)
    settings |= {name: value for name, value in known.items() if FOR_PARTIAL_CLONES.fullmatch(name)}
    tracking = {ref: commit for ref, commit in checkout.refs.commits.items() if ref.startswith(REMOTES)}
    known_refs = tracking | {BRANCHES + checkout.branch: checkout.head}
    with credentials.git_for(checkout.root, unconfined, settings, known_refs) as git:
        yield git.with_variables(GIT_ALLOW_PROTOCOL=NETWORK_PROTOCOLS)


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
