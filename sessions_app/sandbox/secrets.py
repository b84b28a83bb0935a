"""Gathers the secrets that Oda knows of for a chat, so that they can be masked before anything keeps or sends them."""

import html
import os
import re
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from django.conf import settings

from review_app import masking
from review_app.access import Access
from review_app.errors import Refusal
from review_app.masking import MaskedStream, Masks, Secret
from review_app.recording import settings_files
from review_app.recording.snapshots.manifest import stamp_of
from review_app.repository import layout, listing
from review_app.repository.layout import read_small
from review_app.text import decode
from sessions_app import start_environment
from sessions_app.executors import in_thread
from sessions_app.models import Account, ForgeConnection, LanguageModel, McpServer, Mode, Session
from sessions_app.models.secret import HoldsSecret, decrypt
from sessions_app.sandbox import credentials, environment, package_managers
from sessions_app.sandbox.policy import recording_access

SEARCHED_FOLDERS = 1000
SEARCHED_NAMES_A_FOLDER = 2000
SKIPPED_FOLDERS = re.compile(r"node_modules|__pycache__|\.?venv|vendor|target|site-packages|\.(\w*cache|next|[nt]ox)")
PLACEHOLDERS_ONLY = (".example", ".sample", ".template", ".dist")
GIT_INCLUDE = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]+)', re.IGNORECASE | re.MULTILINE)
SETTINGS_BYTES = 256 * 1024
MOST_GIT_INCLUDES = 50
COMMITTED_SECONDS = 10
CACHED_SECONDS = 3


class ChatSecrets:
    """The secrets of one chat. It knows none until it is refreshed, and forgets none afterwards."""

    def __init__(self, chat: Session) -> None:
        self.masks = Masks(is_public=self._was_committed)
        self._chat = chat
        self._folders: set[Path] | None = None
        """The checkout, and those of its folders that have had a settings file or a repository."""
        self._files: set[Path] = set()
        """Settings files that a step named or a recording listed."""

    def refresh(self, named: Iterable[Path] = ()) -> None:
        """Reads the settings files again. `named` are files that a step is about, which may be new ones."""
        outside = []
        if self._folders is None:
            self._folders = _folders_with_settings(self._checkouts)
            outside = list(_outside_files(self._chat))
        paths = list(named)
        for checkout, root in self._checkouts.items():
            paths += settings_files.recorded(self._chat.owner_id, root, checkout)
        self._files = self._files | {path for path in paths if _is_settings_file(path.name)}
        repositories = {path.parent.parent for path in paths if path.match(".git/config")}
        self._folders = self._folders | repositories | {path.parent for path in self._files}
        # A value that is in both gets the name that it has in the file.
        self.masks.add([*self._in_files(), *outside, *_agents_sign_ins(self._chat)])

    @property
    def applies(self) -> bool:
        return bool(self.masks) and not (
            self._chat.mode == Mode.FULL_ACCESS and Account.of(self._chat.owner).is_trusted
        )

    def apply(self, text: str) -> str:
        """Masks a text. It may ask git, so call it on a thread."""
        return self.masks.apply(text) if self.applies else text

    async def masked(self, text: str) -> str:
        return self.apply(text) if self.masks.is_quick_for(text) else await in_thread(self.apply, text)

    def stream(self) -> MaskedStream:
        return MaskedStream(self.masks if self.applies else Masks())

    def files_with_secrets(self) -> list[Path]:
        """Lists the settings files in which something would be masked. It may ask git, so call it on a thread."""
        self.refresh()
        files = self._settings_files()
        return [file for file in files if any(self.apply(each.value) != each.value for each in _secrets_in_file(file))]

    def settings_without_secrets(self) -> dict[Path, str]:
        """Returns those of git's and the package managers' settings files that hold a secret, each as it is without."""
        configs = [*self._git_configs(), *package_managers.existing(package_managers.GIT_SETTINGS)]
        texts = dict(_read_with_includes(configs, self._access.may_read))
        for file in filter(self._access.may_read, package_managers.existing(package_managers.FILES)):
            texts[file] = _text_of(file)
        masked = {file: self.apply(text) for file, text in texts.items()}
        # A mask's brackets would make a URL invalid, and stop its program altogether.
        return {file: masking.MASK.sub("hidden", text) for file, text in masked.items() if text != texts[file]}

    @cached_property
    def _access(self) -> Access:
        return recording_access(self._chat)

    @cached_property
    def _checkouts(self) -> dict[Path, Path]:
        """Returns each with the top of its repository. A worktree's commands can read the workspace's folder too."""
        chat = self._chat
        if chat.workspace is None or chat.checkout is None:
            return {}
        folders = [chat.checkout.resolve(), Path(chat.workspace.path).resolve()]
        return {folder: next(filter(layout.is_root, layout.roots_above(folder)), folder) for folder in folders}

    def _settings_files(self) -> list[Path]:
        entries = [entry for folder in self._folders or () for entry in _entries(folder)]
        files = self._files | {Path(entry.path) for entry in entries if _is_settings_file(entry.name)}
        return sorted(filter(self._access.may_read, {Path(os.path.realpath(file)) for file in files}))

    def _in_files(self) -> Iterator[Secret]:
        with suppress(Refusal):
            for path in self._settings_files():
                yield from _secrets_in_file(path)
            yield from _secrets_in_git(self._git_configs(), self._access.may_read)

    def _git_configs(self) -> Iterator[Path]:
        for root in sorted(filter(layout.is_root, self._folders or ())):
            with suppress(Refusal):
                yield layout.common_folder(root) / "config"
                yield layout.git_folder(root) / "config.worktree"

    def _was_committed(self, value: str) -> bool:
        """Only what precedes the chat counts, or an agent's `git add -A` would make a secret public."""
        deadline = time.monotonic() + COMMITTED_SECONDS
        with suppress(Refusal, OSError):
            return listing.was_committed(value, self._chat.created, self._access, deadline)
        return False


def mask_for_others(chat: Session) -> Callable[[str], str]:
    """Returns how to mask text or HTML for reviewers, exports and the admin site: known secrets, and likely ones."""
    period = int(time.monotonic() / CACHED_SECONDS)
    # Whatever the chat has done since the last look may have made a secret.
    return _mask_for_others(chat, moment=(period, chat.last_seq, chat.updated))


@lru_cache(maxsize=64)
def _mask_for_others(chat: Session, moment: Hashable) -> Callable[[str], str]:
    secrets = ChatSecrets(chat)
    secrets.refresh()
    masks = secrets.masks.whole_only(also_as=html.escape)
    return lambda text: masking.mask_formats(masks.apply(text))


def mask_for_publishing(chat: Session) -> Callable[[str], str]:
    """Returns how to mask what goes to a forge. A secret counts even if it was committed before the chat."""
    secrets = ChatSecrets(chat)
    secrets.masks = Masks()
    secrets.refresh()
    return lambda text: masking.mask_formats(secrets.masks.apply(text))


def _secrets_in_file(path: Path) -> Iterator[Secret]:
    """Yields each secret as it reads, and as `cat` prints it, which differs unless the file is UTF-8."""
    content = read_small(path, SETTINGS_BYTES)
    decoded = decode(content)
    secrets = masking.secrets_in(decoded.with_newlines)
    if decoded.encoding == "utf-8":
        yield from secrets
        return
    # `echo >> .env` adds a line of UTF-8 to a file in any encoding.
    yield from masking.secrets_in(content.decode(errors="replace").replace("\n\0", "\n"))
    for secret in secrets:
        yield secret
        stored = secret.value.encode(decoded.encoding, errors="replace")
        yield secret._replace(value=stored.decode(errors="replace").strip("\0"))


def _secrets_in_git(configs: Iterable[Path], may_read: Callable[[Path], bool]) -> Iterator[Secret]:
    for _, text in _read_with_includes(configs, may_read):
        yield from masking.secrets_in_git_config(text)


def _read_with_includes(configs: Iterable[Path], may_read: Callable[[Path], bool]) -> Iterator[tuple[Path, str]]:
    """Yields git's config files and those that they include, each with its text."""
    paths = [Path(os.path.realpath(config)) for config in configs]
    for path in islice(filter(may_read, paths), len(paths) + MOST_GIT_INCLUDES):
        text = _text_of(path)
        yield path, text
        names = GIT_INCLUDE.findall(text)
        included = {layout.resolved(path.parent, os.path.expanduser(os.fsencode(name))) for name in names}
        paths += sorted(included.difference(paths))


def _text_of(path: Path) -> str:
    return read_small(path, SETTINGS_BYTES).decode(errors="replace").replace("\0", "")


def _is_settings_file(name: str) -> bool:
    return masking.SETTINGS_FILE.fullmatch(name) is not None and not name.endswith(PLACEHOLDERS_ONLY)


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(islice(entries, SEARCHED_NAMES_A_FOLDER))
    return []


def _folders_with_settings(checkouts: dict[Path, Path]) -> set[Path]:
    """Returns the checkouts, the folders up to their roots, and the shallowest below those that have settings."""
    tops = {above for top, root in checkouts.items() for above in (top, *top.parents) if above.is_relative_to(root)}
    # Making a Path of each folder would slow each turn's start.
    found = set(map(str, tops))
    waiting = deque(sorted(found, reverse=True))
    for _ in range(SEARCHED_FOLDERS):
        if not waiting:
            break
        folder = waiting.popleft()
        for entry in _entries(folder):
            if entry.name == ".git":
                found.add(folder)
            elif not entry.is_dir(follow_symlinks=False):
                if _is_settings_file(entry.name):
                    found.add(folder)
            elif not SKIPPED_FOLDERS.fullmatch(entry.name) and entry.path not in found:
                waiting.append(entry.path)
    return set(map(Path, found))


def _outside_files(chat: Session) -> Iterator[Secret]:
    variables = chat.workspace.variables if chat.workspace else {}
    for name, encrypted in variables.items():
        with suppress(Refusal):
            value = start_environment.value_of(name) if encrypted is None else decrypt(encrypted, what=name)
            yield from masking.secrets_of(name, value)
    out_of_reach: list[Secret] = []
    for server in McpServer.objects.all():
        out_of_reach += masking.secrets_in(_stored(server))
        with suppress(Refusal):
            out_of_reach += masking.secrets_of("MCP_CLIENT_SECRET", server.client_secret())
    for connection in ForgeConnection.objects.filter(owner=chat.owner_id):
        out_of_reach += masking.secrets_of("FORGE_TOKEN", _stored(connection))
    if Account.of(chat.owner).is_trusted:
        yield from masking.secrets_in(package_managers.all_settings())
        yield from _secrets_in_git(package_managers.existing(package_managers.GIT_SETTINGS), Path.is_file)
        out_of_reach += _odas_own()
    yield from (secret._replace(is_readable=False) for secret in out_of_reach)


def _agents_sign_ins(chat: Session) -> Iterator[Secret]:
    """Yields the tokens with which hosted agents sign in. Each can read its own, and renews it while it runs."""
    if not Account.of(chat.owner).is_trusted:
        return
    for path in package_managers.existing(credentials.AGENTS):
        with suppress(OSError):
            yield from _tokens_in(path, stamp_of(path.stat()))


@lru_cache(maxsize=16)
def _tokens_in(path: Path, stamp: Hashable) -> list[Secret]:
    tokens = masking.secrets_in_sign_in(read_small(path).decode(errors="replace"))
    return [token._replace(is_readable=False) for token in tokens]


def _odas_own() -> Iterator[Secret]:
    """Yields what Oda was started with, and its stored keys."""
    started_with = start_environment.variables() | {
        "ODA_SECRET_KEY": settings.SECRET_KEY,
        "ODA_API_KEY": settings.ODA_API_KEY,
    }
    for name, value in started_with.items():
        if name.startswith("GIT_CONFIG_VALUE_"):
            setting = started_with.get(name.replace("VALUE", "KEY"), "")
            name = "GIT_CONFIG_SECRET" if environment.SECRET_GIT_SETTING.search(setting) else name
        if not name.startswith("GIT_CONFIG_KEY_"):
            yield from masking.secrets_of(name, value)
    for model in LanguageModel.objects.exclude(encrypted_secret=""):
        yield from masking.secrets_of("MODEL_API_KEY", _stored(model))


def _stored(row: HoldsSecret) -> str:
    with suppress(Refusal):
        return row.secret()
    return ""
