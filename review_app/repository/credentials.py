"""Git with the person's own keys and settings, to sign and push. It gets the repository's objects, not its config."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from review_app.repository import layout, private_git
from review_app.repository.running import Git, fields

# Apple's git reads its keychain helper from a file of its own, whose scope it calls unknown.
PERSONS_SCOPES = ("system", "global", "unknown")
HARMLESS = re.compile(
    r"user\.signingkey|gpg\.format|i18n\.commitencoding|credential\.(.+\.)?(username|usehttppath)"
    r"|lfs\.((push)?url|.+\.(access|locksverify))"
)
# These have had their effect by the time that the settings and the remote's address are known.
ALREADY_APPLIED = ("include.", "includeif.", "url.")


@contextmanager
def git_for(
    root: Path, unconfined: Git, more_settings: Mapping[str, str] | None = None, refs: Mapping[str, str] | None = None
) -> Iterator[Git]:
    settings = [*_safe_settings(unconfined.at(root)), ("core.hooksPath", os.devnull)]
    common = layout.common_folder(root)
    with private_git.empty(root) as private:
        private.configure({"core.bare": "true", "gc.auto": "0", "maintenance.auto": "false", **(more_settings or {})})
        private.write("packed-refs", os.fsencode("".join(f"{commit} {ref}\n" for ref, commit in (refs or {}).items())))
        if shallow := layout.read_small(common / "shallow"):
            private.write("shallow", shallow)
        # In a file, since a setting may hold a token, and every user of the machine can read a command line.
        private.write("settings", b"".join(private_git.as_config(name, value) for name, value in settings))
        yield unconfined.at(private.folder).with_variables(
            GIT_DIR=str(private.folder),
            GIT_OBJECT_DIRECTORY=str(common / "objects"),
            GIT_CONFIG_GLOBAL=str(private.folder / "settings"),
            GIT_CONFIG_NOSYSTEM="1",
        )


def _safe_settings(git: Git) -> Iterator[tuple[str, str]]:
    for scope, name, value in settings_of(git):
        if (scope in PERSONS_SCOPES or HARMLESS.fullmatch(name)) and not name.startswith(ALREADY_APPLIED):
            yield name, value


def settings_of(git: Git) -> Iterator[tuple[str, str, str]]:
    """Yield the scope, name and value of each setting. Listing them runs no program."""
    listed = [os.fsdecode(field) for field in fields(git.run("config", "--list", "--show-scope", "-z"))]
    for scope, setting in zip(listed[::2], listed[1::2], strict=True):
        name, has_value, value = setting.partition("\n")
        yield scope, name, value if has_value else "true"
