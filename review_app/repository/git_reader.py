"""Compares a checkout with its commits, from a private git folder. It writes nothing there, and runs nothing."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.errors import Refusal
from review_app.repository import layout, private_git, refs
from review_app.repository.refs import Refs
from review_app.repository.running import Git, GitFailed, as_fields, fields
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
    git: Git
    refs: Refs
    ls_files: list[str]
    converts_all: bool
    """Whether `core.autocrlf` is on."""

    def differences(self, commit: str) -> dict[bytes, Difference]:
        """Return the tracked files on disk that differ from the commit."""
        # To see whether a submodule is dirty, git would run inside it, under that repository's config.
        options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty"]
        listed = fields(self.git.run("diff", *options, commit, "--"))
        found = {}
        for record, name in zip(listed[::2], listed[1::2], strict=True):
            old_mode, new_mode, old_object, *_ = record.removeprefix(b":").split()
            found[name] = Difference(int(old_mode, 8), old_object.decode(), int(new_mode, 8))
        return found

    def untracked(self) -> set[bytes]:
        return {name.rstrip(b"/") for name in fields(self.git.run(*self.ls_files, "--others"))}

    def stored_with_lf(self, names: Collection[bytes]) -> set[bytes]:
        """Return those whose CRLF git would turn into LF in a commit."""
        if not names:
            return set()
        listed = fields(self.git.run("check-attr", "-z", "--stdin", "text", "eol", stdin=as_fields(names)))
        converted = set()
        for name, text, eol in zip(listed[::6], listed[2::6], listed[5::6], strict=True):
            is_marked = text in (b"set", b"auto") or eol in (b"lf", b"crlf")
            if text != b"unset" and (is_marked or self.converts_all):
                converted.add(name)
        return converted


@contextmanager
def reading(access: Access) -> Iterator[GitReader]:
    """Open the repository around the workspace. Whatever goes wrong with it meanwhile becomes a refusal."""
    root = layout.find_root(access)
    if root is None:
        raise Refusal("This folder is not in a git repository, so it has no commit to compare with.")
    # The only settings taken from the repository. They say what counts as a change.
    switches = layout.plain_settings(root, "filemode|ignorecase", "true|false")
    switches |= layout.plain_settings(root, "autocrlf", "true|false|input")
    try:
        objects = layout.readable_objects(root, access)
        with private_git.with_index_of(root, time.monotonic() + settings.ODA_SNAPSHOT_SECONDS) as copy:
            copy.configure({f"core.{name}": value for name, value in switches.items()})
            for name in ("shallow", "info/attributes"):
                if content := layout.read_small(layout.common_folder(root) / name):
                    copy.write(name, content)
            git = copy.git.with_variables(GIT_OBJECT_DIRECTORY=str(objects))
            found = refs.of_workspace(access, with_remotes=True).checked()
            yield GitReader(root, git, found, copy.ls_files, switches.get("autocrlf") in ("true", "input"))
    except TimeoutError:
        raise Refusal(
            f"Reading the repository took more than {settings.ODA_SNAPSHOT_SECONDS:g} seconds. "
            "Add generated folders to .gitignore, or raise ODA_SNAPSHOT_SECONDS."
        ) from None
    except GitFailed as failure:
        raise Refusal(f"Git could not read the repository: {failure.output[-300:]}") from None
    except OSError as error:
        raise Refusal(f"The repository could not be read: {cause(error)}.") from error
