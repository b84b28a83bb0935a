"""Signs, outside the sandbox, the commit that git is making inside it. The person's keys never come within its reach.

Git is given a signing program that leaves the commit's text in a file, and waits for the signature in another.
"""

import os
import re
from pathlib import Path

from review_app.errors import Refusal
from review_app.repository import credentials, layout
from review_app.repository.running import Git, GitFailed

# It removes itself, so that a hook cannot have a second commit signed.
PROGRAM = r"""#!/bin/sh
folder=${0%/*}
[ "$GIT_INDEX_FILE" = "$folder/index" ] && rm "$0" || exit 1
cat > "$folder/unsigned.part" && mv "$folder/unsigned.part" "$folder/unsigned"
until [ -e "$folder/signature" ]; do sleep 0.05; done
cat "$folder/signature" && printf '\n[GNUPG:] SIG_CREATED \n' >&2
"""
PERSON = re.compile(rb"(?m)^(author|committer) (.*?) <(.*?)> (\d+ [+-]\d+)$")
SIGNATURE = re.compile(rb"(?m)^gpgsig(?:-sha256)? (.*\n(?: .*\n)*)")


class Signer:
    def __init__(self, git: Git, folder: Path, unconfined: Git | None) -> None:
        """Without `unconfined` it does nothing, and git signs as its settings say."""
        self._git = git
        self._folder = folder
        self._unconfined = unconfined

    def options(self) -> list[str]:
        """Set the program up, and return the options that make git use it."""
        if self._unconfined is None:
            return []
        steps = ['cd "$1" && rm -f unsigned signature && cat > sign && chmod +x sign']
        self._git.script("commit", steps, str(self._folder), stdin=PROGRAM.encode())
        return ["-c", "gpg.format=openpgp", "-c", f"gpg.program={self._folder / 'sign'}"]

    def answer(self) -> None:
        """Sign the commit, if git is waiting for that."""
        if self._unconfined is None or not (unsigned := layout.read_small(self._folder / "unsigned")):
            return
        with credentials.git_for(self._git.folder, self._unconfined) as git:
            signature = _signature_of(git, unsigned)
        self._unconfined = None
        steps = ['cd "$1" && cat > signature.part && mv signature.part signature']
        self._git.script("commit", steps, str(self._folder), stdin=signature)


def _signature_of(git: Git, unsigned: bytes) -> bytes:
    """Have git make the same commit with a signature, so that the key, the format and the program are its choice."""
    headers, _, message = unsigned.partition(b"\n\n")
    for role, *values in PERSON.findall(headers):
        names = [f"GIT_{role.decode().upper()}_{part}" for part in ("NAME", "EMAIL", "DATE")]
        git = git.with_variables(**dict(zip(names, map(os.fsdecode, values), strict=True)))
    trees, parents = (re.findall(rf"(?m)^{name} (\w+)$", os.fsdecode(headers)) for name in ("tree", "parent"))
    try:
        commit = git.line("commit-tree", "-S", *(f"-p{parent}" for parent in parents), *trees, stdin=message)
    except GitFailed as failure:
        raise Refusal(
            f"Git could not sign the commit, so nothing was committed. Check or unlock your key.\n{failure.output}"
        ) from failure
    signed = git.run("cat-file", "commit", commit)
    found = SIGNATURE.search(signed)
    if found is None or signed.replace(found[0], b"", 1) != unsigned:
        raise Refusal("Git could not sign this commit outside the sandbox, so nothing was committed. Use a terminal.")
    return found[1].replace(b"\n ", b"\n")
