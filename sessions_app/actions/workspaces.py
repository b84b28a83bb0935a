"""Getting a folder to work in, and getting it ready."""

import itertools
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from review_app import recording
from review_app.access import Access
from review_app.errors import Refusal
from review_app.fields import storable
from sessions_app import sandbox
from sessions_app.actions import announce, runtime
from sessions_app.models import Account, Mode, Session, Workspace
from sessions_app.sandbox.policy import access_for, home_of, recording_access
from sessions_app.threads import in_thread

CLONE_SECONDS = 600
_warmed: set[int] = set()


def add(account: Account, written: str) -> Workspace:
    """The path is kept as written, links and all: that is what history lookups compare."""
    if not account.is_trusted:
        raise Refusal("Your account cannot open the server's folders. Make or clone one, or ask an administrator.")
    if not written.strip() or storable(written) != written:
        raise Refusal("That is not a folder's path in UTF-8. Type one, such as ~/projects/shop.")
    path = os.path.abspath(os.path.expanduser(written))
    if not os.path.isdir(path):
        raise Refusal(f"There is no folder {path}. Check the path, or create the folder first.")
    if Path(path).resolve().is_relative_to(settings.ODA_DATA_DIR):
        raise Refusal(f"{path} is Oda's own data folder. Pick another.")
    return Workspace.objects.get_or_create(owner=account.user, path=path)[0]


def create(account: Account, name: str) -> Workspace:
    """An empty folder of the account's own. A name that is taken gets a number."""
    if not re.fullmatch(r"\w[\w .-]{0,59}", name):
        raise Refusal("A workspace's name needs 1 to 60 letters, digits, spaces, dots or hyphens.")
    home = home_of(account)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    folder = next(home / name for name in names if not os.path.lexists(home / name))
    folder.mkdir()
    return Workspace.objects.get_or_create(owner=account.user, path=str(folder))[0]


def clone(account: Account, url: str) -> Workspace:
    if not url.strip() or not url.isprintable():
        raise Refusal("Type the repository's address, such as https://example.com/team/shop.git.")
    if not account.is_trusted and not url.startswith("https://"):
        raise Refusal("Your account can clone only from an https:// address.")
    if not account.has_network:
        raise Refusal("Your account has no network access, which cloning needs. Ask an administrator.")
    name = re.sub(r"[^\w.-]|^\W+", "", re.split(r"[/:]", url.rstrip("/"))[-1].removesuffix(".git"))[:60]
    workspace = create(account, name or "repository")
    try:
        runtime.wait_for(
            _git_clone(replace(access_for(account, workspace, Mode.WORKSPACE_WRITE), protected=()), account, url)
        )
    except Refusal:
        shutil.rmtree(workspace.path, ignore_errors=True)
        workspace.delete()
        raise
    return workspace


async def _git_clone(access: Access, account: Account, url: str) -> None:
    only_https = [] if account.is_trusted else ["-c", "protocol.allow=never", "-c", "protocol.https.allow=always"]
    command = ["git", *only_https, "clone", "--quiet", "--", url, "."]
    code, output = await sandbox.run(access, command, cwd=access.workspace, timeout=CLONE_SECONDS, or_unconfined=True)
    if code:
        raise Refusal(f"The repository could not be cloned: {output.strip()[-500:]} Check the address.")


def remove(workspace: Workspace) -> None:
    """Takes it off the list. The folder stays as it is."""
    if workspace.chats.filter(last_seq__gt=0).exists():
        raise Refusal(f"{workspace.name} still has chats. Delete them first; archived ones count too.")
    workspace.chats.all().delete()
    workspace.delete()


async def warm(chat: Session) -> None:
    """Takes a workspace's first snapshot while the person is still typing."""
    if chat.workspace_id is None or chat.workspace_id in _warmed:
        return
    _warmed.add(chat.workspace_id)

    def report(done: int, total: int) -> None:
        runtime.spawn(announce.send, announce.pages_of(chat.pk), {"type": "snapshot", "done": done, "total": total})

    if not await in_thread(lambda: recording.warm(chat.owner_id, recording_access(chat), report)):
        _warmed.discard(chat.workspace_id)
    report(0, 0)
