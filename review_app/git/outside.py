"""Git with the person's own keys, to sign and push. It gets the repository's objects and none of its programs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from review_app.git.branch_state import OnBranch, fields
from review_app.git.runner import Git
from review_app.recording.snapshots import repository
from review_app.storage.scratch import private_folder

PERSONS_SCOPES = ("system", "global")
HARMLESS = re.compile(r"user\.signingkey|gpg\.format|credential\.(.+\.)?(username|usehttppath)")
# These have had their effect by the time that the settings and the remote's address are known.
ALREADY_APPLIED = ("include.", "includeif.", "url.")


@contextmanager
def git_for(checkout: OnBranch, unconfined: Git) -> Iterator[Git]:
    settings = [*_safe_settings(unconfined.at(checkout.root)), ("core.hooksPath", os.devnull)]
    shared = checkout.common_folder
    with private_folder() as private:
        git = unconfined.at(private).with_variables(GIT_DIR=str(private))
        object_format = "sha256" if repository.uses_sha256(shared) else "sha1"
        git.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        if shallow := repository.read_small(shared / "shallow"):
            (private / "shallow").write_bytes(shallow)
        # In a file, since a setting may hold a token, and every user of the machine can read a command line.
        file = private / "settings"
        file.write_bytes(os.fsencode("".join(as_config(name, value) for name, value in settings)))
        yield git.with_variables(
            GIT_OBJECT_DIRECTORY=str(shared / "objects"), GIT_CONFIG_GLOBAL=str(file), GIT_CONFIG_NOSYSTEM="1"
        )


def _safe_settings(git: Git) -> Iterator[tuple[str, str]]:
    """Listing them runs no program. It is done in the repository, so that the person's conditional includes apply."""
    listed = [os.fsdecode(field) for field in fields(git.run("config", "--list", "--show-scope", "-z"))]
    for scope, setting in zip(listed[::2], listed[1::2], strict=True):
        name, has_value, value = setting.partition("\n")
        if (scope in PERSONS_SCOPES or HARMLESS.fullmatch(name)) and not name.startswith(ALREADY_APPLIED):
            yield name, value if has_value else "true"


def as_config(name: str, value: str) -> str:
    heading, _, key = name.rpartition(".")
    section, has_subsection, subsection = heading.partition(".")
    if has_subsection:
        section += f" {_quoted(subsection)}"
    return f"[{section}]\n{key} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
