"""Asks git about a repository's commits from a git folder of Oda's own. It writes nothing there, and runs nothing."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.errors import Refusal
from review_app.recording.snapshots import listing, private_git, repository
from review_app.storage.files import cause


@dataclass(frozen=True)
class Difference:
    """A name that git finds changed since a commit. A mode of 0 says that nothing is there."""

    old_mode: int
    old_object: str
    new_mode: int


@dataclass
class GitReader:
    root: Path
    common: Path
    copy: listing.PrivateCopy
    deadline: float

    def differences(self, commit: str) -> dict[bytes, Difference]:
        """Between the commit and the tracked files on disk."""
        # To see whether a submodule is dirty, git would run inside it, under that repository's config.
        options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty"]
        fields = private_git.names_in(self._run("diff", *options, commit, "--"))
        found = {}
        for record, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_object, *_ = record.removeprefix(b":").split()
            found[name] = Difference(int(old_mode, 8), old_object.decode(), int(new_mode, 8))
        return found

    def untracked(self) -> set[bytes]:
        names = private_git.names_in(self._run(*self.copy.ls_files, "--others"))
        return {name.rstrip(b"/") for name in names}

    def merge_base(self, commit: str, others: Collection[str]) -> str:
        """The latest commit that it shares with any of the others. Empty if there is none."""
        return self._run("merge-base", commit, *others, fine_codes=(0, 1)).decode().strip()

    def sizes(self, objects: Collection[str]) -> dict[str, int]:
        """Leaves out what the repository lacks, as a partial clone may."""
        headers = (line.split() for line in self._batch("--batch-check", objects).splitlines())
        return {header[0].decode(): int(header[2]) for header in headers if header[1] == b"blob"}

    def blobs(self, objects: Collection[str]) -> dict[str, bytes]:
        output = BytesIO(self._batch("--batch", objects))
        found = {}
        while header := output.readline().split():
            if header[1] != b"missing":
                found[header[0].decode()] = output.read(int(header[2]))
                output.readline()
        return found

    def stored_with_lf(self, names: Collection[bytes]) -> set[bytes]:
        """Those whose CRLF git would turn into LF in a commit."""
        if not names:
            return set()
        given = b"".join(name + b"\0" for name in names)
        fields = private_git.names_in(self._run("check-attr", "-z", "--stdin", "text", "eol", given=given))
        converts_all = self._settings.get("autocrlf") in ("true", "input")
        converted = set()
        for name, text, eol in zip(fields[::6], fields[2::6], fields[5::6], strict=True):
            is_marked = text in (b"set", b"auto") or eol in (b"lf", b"crlf")
            if text != b"unset" and (is_marked or converts_all):
                converted.add(name)
        return converted

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The only settings taken from the repository. They say what counts as a change, and name no program."""
        config = repository.read_small(self.common / "config").decode(errors="replace").lower()
        switches = re.findall(r"(?m)^\s*(filemode|ignorecase|autocrlf)\s*=\s*(true|false)\b", config)
        return dict(switches + re.findall(r"(?m)^\s*(autocrlf)\s*=\s*(input)\b", config))

    def _batch(self, option: str, objects: Collection[str]) -> bytes:
        if not objects:
            return b""
        return self._run("cat-file", option, given="".join(f"{name}\n" for name in objects).encode())

    def _run(self, *arguments: str, given: bytes = b"", fine_codes: tuple[int, ...] = (0,)) -> bytes:
        options = [part for name, value in self._settings.items() for part in ("-c", f"core.{name}={value}")]
        objects = self.common / "objects"
        with private_git.start(
            self.copy.folder, self.root, [*options, *arguments], given=given, objects=objects
        ) as git:
            return git.output(self.deadline, fine_codes=fine_codes)


@contextmanager
def reading(access: Access) -> Iterator[GitReader]:
    """The repository around the workspace. Whatever goes wrong with it meanwhile becomes a refusal."""
    root = repository.find_root(access)
    if root is None:
        raise Refusal("This folder is not in a git repository, so it has no commit to compare with.")
    own = repository.git_folder(root)
    common = repository.common_folder(own)
    deadline = time.monotonic() + settings.ODA_SNAPSHOT_SECONDS
    try:
        _require_readable(access, own, common)
        with listing.private_copy(root) as copy:
            for name in ("shallow", "info/attributes"):
                if content := repository.read_small(common / name):
                    (copy.folder / name).write_bytes(content)
            yield GitReader(root, common, copy, deadline)
    except TimeoutError:
        raise Refusal(
            f"Reading the repository took more than {settings.ODA_SNAPSHOT_SECONDS:g} seconds. "
            "Add generated folders to .gitignore, or raise ODA_SNAPSHOT_SECONDS."
        ) from None
    except private_git.GitFailed as failure:
        raise Refusal(f"Git could not read the repository: {failure}") from None
    except OSError as error:
        raise Refusal(f"The repository could not be read: {cause(error)}.") from error


def _require_readable(access: Access, own: Path, common: Path) -> None:
    """Git reads as the server's user, and would follow a pointer to another account's objects."""
    objects = common / "objects"
    if not all(access.may_read(folder) for folder in (own, common, Path(os.path.realpath(objects)))):
        raise Refusal("This repository keeps its history in a folder that is closed to your account.")
    if not access.trusted and _leads_elsewhere(objects):
        raise Refusal(
            "This repository borrows its history from another folder, which your account cannot review. "
            "Clone it again without --shared or --reference."
        )


def _leads_elsewhere(objects: Path) -> bool:
    if os.path.lexists(objects / "info" / "alternates"):
        return True
    walk = os.walk(objects)
    return any(os.path.islink(f"{parent}/{name}") for parent, folders, files in walk for name in folders + files)
