"""Turns an account, a workspace and a mode into the access rule."""

import os
import tempfile
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.models import Account, Mode, Session, Workspace

SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt")


def modes_for(account: Account) -> list[Mode]:
    return [mode for mode in Mode if account.is_trusted or mode != Mode.FULL_ACCESS]


def chat_access(chat: Session, mode: str = "") -> Access:
    access = access_for(Account.of(chat.owner), _workspace_of(chat), mode or chat.mode)
    if access.readable is not None and access.workspace not in access.readable:
        raise Refusal(
            f"The workspace folder {chat.workspace} is missing, or closed to your account. Ask an administrator."
        )
    if not access.workspace.is_dir():
        raise Refusal(f"The workspace folder {chat.workspace} is missing. Put it back, or work in another folder.")
    return access


def recording_access(chat: Session) -> Access:
    """Snapshots leave out Oda's data in every mode, and must also see that a turn removed its own folder."""
    return access_for(Account.of(chat.owner), _workspace_of(chat), Mode.READ_ONLY)


def _workspace_of(chat: Session) -> Workspace:
    if chat.workspace is None:
        raise Refusal("This chat has no workspace folder, so it has no files. Start a chat in a workspace.")
    return chat.workspace


def access_for(account: Account, workspace: Workspace, mode: str) -> Access:
    folder = Path(workspace.path).resolve()
    if mode == Mode.AUTO_REVIEW or mode not in modes_for(account):
        mode = Mode.WORKSPACE_WRITE
    temporary = _system_temporary() if account.is_trusted else (_private_temporary(account),)
    if mode == Mode.FULL_ACCESS:
        return Access(str(mode), folder, temporary, writable=None)
    granted = None if account.is_trusted else _granted(account)
    own = (folder,) if granted is None or folder in granted else ()
    return Access(
        str(mode),
        folder,
        temporary,
        writable=(*own, *temporary) if mode == Mode.WORKSPACE_WRITE else (),
        protected=(folder / ".git" / "hooks", folder / ".git" / "config"),
        readable=None if granted is None else (*granted, *temporary, *_system_folders()),
        hidden=(settings.ODA_DATA_DIR,),
        network=account.has_network,
    )


def home_of(account: Account) -> Path:
    """Where an account's own workspaces are made."""
    return Path(settings.ODA_WORKSPACES_DIR, f"user-{account.pk}").resolve()


def in_system_folder(path: Path) -> bool:
    """Every account can read those."""
    return any(path.is_relative_to(folder) for folder in _real(*SYSTEM_FOLDERS))


def _granted(account: Account) -> tuple[Path, ...]:
    """Not through links: whoever can write above a granted folder could point one anywhere."""
    paths = account.user.workspaces.values_list("path", flat=True)
    return _real(*(path for path in paths if os.path.realpath(path) == path))


def _system_folders() -> tuple[Path, ...]:
    if in_system_folder(settings.ODA_WORKSPACES_DIR.resolve()):
        raise Refusal(
            "The server keeps its workspaces in a system folder, where accounts could read each other's. "
            "Ask an administrator to move ODA_WORKSPACES_DIR, such as to /srv/oda."
        )
    return _real(*SYSTEM_FOLDERS)


def _system_temporary() -> tuple[Path, ...]:
    return _real(tempfile.gettempdir(), "/tmp", "/var/tmp")


def _private_temporary(account: Account) -> Path:
    folder = home_of(account) / ".tmp"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _real(*folders: str) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(folder).resolve() for folder in folders if os.path.isdir(folder)))
