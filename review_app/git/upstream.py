"""Makes a pushed branch follow its copy on the remote, as `git push --set-upstream` does."""

import os
from contextlib import ExitStack, suppress

from review_app.access import Access
from review_app.git.branch_state import OnBranch
from review_app.git.outside import as_config
from review_app.git.remotes import Remote
from review_app.storage.files import open_folder


def set_if_missing(checkout: OnBranch, remote: Remote, access: Access) -> None:
    """The push stands whatever happens here, and the next one tries again."""
    section = f"branch.{checkout.branch}"
    if f"{section}.merge" in checkout.settings() or not access.may_write(checkout.common_folder):
        return
    text = as_config(f"{section}.remote", remote.name) + as_config(f"{section}.merge", f"refs/heads/{checkout.branch}")
    with suppress(OSError), open_folder(checkout.common_folder) as folder:
        _append_to_config(folder, os.fsencode(f"\n{text}"))


def _append_to_config(folder: int, text: bytes) -> None:
    """In place. Git would rename a new file over it, which lifts its read-only mount in every running sandbox."""
    with ExitStack() as stack:
        os.close(os.open("config.lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder))
        stack.callback(os.unlink, "config.lock", dir_fd=folder)
        handle = os.open("config", os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        stack.callback(os.close, handle)
        status = os.fstat(handle)
        # A hard link could lead out of the repository, and half a setting would make git refuse the whole file.
        if status.st_nlink == 1 and os.write(handle, text) < len(text):
            os.ftruncate(handle, status.st_size)
