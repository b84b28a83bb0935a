"""Asks git which deleted files live on under a new name."""

from collections.abc import Mapping
from pathlib import Path

from review_app.repository import private_git
from review_app.repository.running import fields
from review_app.storage.scratch import private_folder


def between(deleted: Mapping[Path, bytes], created: Mapping[Path, bytes]) -> dict[Path, Path]:
    """Return the new name for each old one that has one."""
    if not deleted or not created:
        return {}
    copies = {}
    with private_folder() as folder:
        for side, files in (("old", deleted), ("new", created)):
            for number, (name, content) in enumerate(files.items()):
                # Among equally good matches, git prefers the one that keeps its name.
                copy = Path(side, f"{side}-{number}", name.name)
                (folder / copy).parent.mkdir(parents=True)
                (folder / copy).write_bytes(content)
                copies[bytes(copy)] = name
        git = private_git.without_settings(folder).with_variables(GIT_DIR=str(folder / "none"))
        options = ["--no-index", "--find-renames", "--diff-filter=R", "--name-status", "-z"]
        listed = fields(git.run("diff", *options, "old", "new", or_exit=1))
    return {copies[old]: copies[new] for old, new in zip(listed[1::3], listed[2::3], strict=True)}
