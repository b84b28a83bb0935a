"""The files that a search looks at: those that git would list, whichever program then reads them."""

import asyncio
import os
import stat
import subprocess
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from review_app.access import Access, Denied
from review_app.errors import Refusal
from review_app.repository import ignoring, layout, listing
from review_app.repository.running import GitFailed
from review_app.storage.files import cause, display, resolve
from sessions_app.executors import in_thread

SECONDS = 30


class Candidate(NamedTuple):
    name: str
    """Relative to the folder that is searched."""
    is_regular: bool


@asynccontextmanager
async def time_limit() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(SECONDS):
            yield
    except TimeoutError:
        raise Refusal(f"The search took longer than {SECONDS} seconds. Narrow its path or its pattern.") from None


def search_root(access: Access, name: str | None) -> Path:
    root = resolve(access, name or ".")
    if not access.may_read(root):
        raise Denied(access.mode)
    if os.path.isdir(root) or os.path.isfile(root):
        return root
    problem = "not a file or folder" if os.path.exists(root) else "not found"
    raise Refusal(f'cannot search "{display(access.workspace, root)}": {problem}')


async def files_under(access: Access, folder: Path, is_wanted: Callable[[str], bool]) -> list[Candidate]:
    """In order of name."""
    finder = _Finder(access)
    work = asyncio.ensure_future(in_thread(finder.find, folder, is_wanted))
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        finder.stop()
        await asyncio.gather(work, return_exceptions=True)
        raise
    except GitFailed as error:
        raise Refusal(f"The search could not run, since git could not list the files: {error}") from error
    except (FileNotFoundError, PermissionError) as error:
        raise Refusal(f'cannot search "{display(access.workspace, folder)}": {cause(error)}') from error


class _Finder:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._deadline = time.monotonic() + SECONDS
        self._git: subprocess.Popen[bytes] | None = None

    def stop(self) -> None:
        """From another thread. `find` then fails soon."""
        self._deadline = 0
        if self._git:
            self._git.kill()

    def find(self, folder: Path, is_wanted: Callable[[str], bool]) -> list[Candidate]:
        candidates = self._existing(folder, self._names_in(folder))
        return sorted(candidate for candidate in candidates if is_wanted(candidate.name))

    def _names_in(self, folder: Path) -> list[str]:
        """Outside a repository, git still applies the ignore files that lie in the folder."""
        root = layout.find_root(replace(self._access, workspace=folder)) or self._top_outside_git(folder)
        names, rules = self._listed_by_git(root)
        if folder == root:
            return names
        prefix = f"{folder.relative_to(root)}/"
        inside = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
        if inside or not self._is_left_out(prefix, rules):
            return inside
        # Whoever names an ignored folder wants it searched. A virtual environment also ignores itself from within.
        by_its_own_rules, _ = self._listed_by_git(folder)
        return by_its_own_rules or list(self._walked(folder))

    def _top_outside_git(self, folder: Path) -> Path:
        if folder.is_relative_to(self._access.workspace):
            return self._access.workspace
        return folder

    def _is_left_out(self, folder_name: str, rules: ignoring.IgnoreRules) -> bool:
        if ".git" in folder_name.split("/"):
            return True
        return bool(ignoring.ignored(rules, [os.fsencode(folder_name)], self._deadline))

    def _listed_by_git(self, root: Path) -> tuple[list[str], ignoring.IgnoreRules]:
        with listing.start_listing(root, self._access, self._deadline) as pending:
            self._git = pending.running.process
            self._check_time()
            names, rules = pending.result()
        return [os.fsdecode(name) for name in names if listing.is_plain(name)], rules

    def _walked(self, folder: Path) -> Iterator[str]:
        for parent, folders, files in os.walk(folder):
            self._check_time()
            folders[:] = [name for name in folders if name != ".git" and self._access.may_read(Path(parent, name))]
            for name in files:
                yield str(Path(parent, name).relative_to(folder))

    def _existing(self, folder: Path, names: list[str]) -> Iterator[Candidate]:
        """The index may name a file that is gone, or one whose folder has become a link. No link is followed."""

        @cache
        def is_real_folder(name: str) -> bool:
            return (folder / name).resolve() == folder / name

        for name in names:
            self._check_time()
            try:
                mode = os.lstat(f"{folder}/{name}").st_mode
            except OSError:
                continue
            if not is_real_folder(name.rpartition("/")[0]):
                continue
            if stat.S_ISDIR(mode):
                yield from self._in_nested_repository(folder, name)
            else:
                yield Candidate(name, stat.S_ISREG(mode))

    def _in_nested_repository(self, folder: Path, name: str) -> Iterator[Candidate]:
        nested = folder / name
        if not os.path.lexists(nested / ".git"):
            return
        names, _ = self._listed_by_git(nested)
        for candidate in self._existing(nested, names):
            yield Candidate(f"{name}/{candidate.name}", candidate.is_regular)

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError
