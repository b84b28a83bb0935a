"""Which of some files git ignores, or did under earlier rules. They need not exist."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from review_app.recording.snapshots import listing, private_git, repository
from review_app.recording.snapshots.listing import IgnoreRules

RuleFiles = dict[str, str]
"""The texts of `.gitignore` files, by their names in the repository."""


def ignored_names(root: Path, names: Collection[bytes], earlier: Sequence[RuleFiles], deadline: float) -> set[bytes]:
    """Each of `earlier` is tried in place of those files as they are now. A folder's name ends with a slash."""
    now = _rule_files_above(root, names)
    variants = [now, *(now | files for files in earlier if now | files != now)]

    def matching(excludes: bytes) -> set[bytes]:
        all_rules = [IgnoreRules(excludes=os.fsdecode(excludes), files=files, hidden=[]) for files in variants]
        return {name for rules in all_rules for name in listing.ignored(rules, names, deadline)}

    if not repository.is_root(root):
        return matching(b"")
    with listing.private_copy(root) as copy:
        found = matching(copy.excludes)
        if not found:
            return found
        with private_git.start(copy.folder, root, [*copy.ls_files, "--cached"]) as git:
            tracked = private_git.names_in(git.output(deadline))
    return found.difference(tracked)


def _rule_files_above(root: Path, names: Collection[bytes]) -> RuleFiles:
    folders = {folder for name in names for folder in Path(os.fsdecode(name)).parents}
    rule_files = {}
    for folder in folders:
        if text := repository.read_small(root / folder / ".gitignore"):
            rule_files[str(folder / ".gitignore")] = os.fsdecode(text)
    return rule_files
