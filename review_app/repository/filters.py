"""Runs a repository's filters on single files. They are the agent's to write, so `git` must be in a sandbox."""

import os
from collections.abc import Mapping, Sequence

from review_app.repository.running import Git
from review_app.storage import store

FILES_A_RUN = 100
WITH_OWN_OBJECTS = 'own=$(mktemp -d) && trap \'rm -rf "$own"\' EXIT && export GIT_OBJECT_DIRECTORY="$own"'


def cleaned(git: Git, names: Sequence[bytes]) -> dict[bytes, bytes]:
    """Return each file as a commit would store it."""
    step = 'blob=$(git -c core.safecrlf=false hash-object -w -- "$1") && git cat-file blob "$blob" && shift'
    return _for_each(git, WITH_OWN_OBJECTS, step, {name: [os.fsdecode(name)] for name in names})


def smudged(git: Git, blobs: Mapping[bytes, str]) -> dict[bytes, bytes]:
    """Return each blob as a checkout would write it under that name."""
    step = 'git cat-file --filters --path="$1" "$2" && shift 2'
    return _for_each(git, "true", step, {name: [os.fsdecode(name), blob] for name, blob in blobs.items()})


def _for_each(git: Git, first: str, step: str, arguments: Mapping[bytes, list[str]]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for names in store.batches(list(arguments), FILES_A_RUN):
        words = [word for name in names for word in arguments[name]]
        _, *contents = git.script("cat-file", [first, *[step] * len(names)], *words)
        found.update(zip(names, contents, strict=True))
    return found
