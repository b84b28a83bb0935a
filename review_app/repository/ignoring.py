"""Judges names by git's ignore rules, present or earlier ones. The files need not exist."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypedDict

from review_app.repository import layout, private_git
from review_app.repository.running import as_fields, fields

RuleFiles = dict[str, str]
"""The texts of `.gitignore` files, by their names in the repository."""


class IgnoreRules(TypedDict):
    """All that decided which names were left out, in text that `os.fsencode` turns back into the bytes."""

    excludes: str
    files: RuleFiles
    hidden: list[str]


def ignored(rules: IgnoreRules, names: Collection[bytes], deadline: float) -> set[bytes]:
    """Return those of `names` that `rules` leave out. A folder's name ends with a slash."""
    hidden = {name for name in names if is_under(os.fsdecode(name), rules["hidden"])}
    if not names or not (rules["files"] or rules["excludes"].strip()):
        return hidden
    with private_git.empty(deadline=deadline) as private:
        private.write("info/exclude", os.fsencode(rules["excludes"]))
        tree = private.folder / "tree"
        tree.mkdir()
        for name in rules["files"].keys() & _rule_files_above(names):
            private.write(f"tree/{name}", os.fsencode(rules["files"][name]))
        git = private.git.at(tree).with_variables(GIT_WORK_TREE=str(tree))
        # The prefix keeps a name that starts with a colon from being taken for pathspec magic.
        asked = as_fields(b"./" + name for name in names)
        output = git.run("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, or_exit=1)
    return hidden | {name.removeprefix(b"./") for name in fields(output)}


def ignored_names(root: Path, names: Collection[bytes], earlier: Sequence[RuleFiles], deadline: float) -> set[bytes]:
    """Return the untracked `names` that git ignores now, or would with one of `earlier` in place of those files."""
    now = {name: os.fsdecode(text) for name in _rule_files_above(names) if (text := layout.read_small(root / name))}
    variants = [now, *(now | files for files in earlier if now | files != now)]

    def matching(excludes: bytes) -> set[bytes]:
        all_rules = [IgnoreRules(excludes=os.fsdecode(excludes), files=files, hidden=[]) for files in variants]
        return {name for rules in all_rules for name in ignored(rules, names, deadline)}

    if not layout.is_root(root):
        return matching(b"")
    with private_git.with_index_of(root, deadline) as copy:
        found = matching(copy.excludes)
        return found and found.difference(fields(copy.git.run(*copy.ls_files, "--cached")))


def is_under(name: str, folders: list[str]) -> bool:
    return any(f"{name}/".startswith(f"{folder}/") for folder in folders)


def folders_above(names: Collection[bytes]) -> set[bytes]:
    """Return the folders that hold the names, at any depth. The root is the empty name."""
    folders = {b""}
    for name in names:
        while (name := name.rpartition(b"/")[0]) not in folders:
            folders.add(name)
    return folders


def _rule_files_above(names: Collection[bytes]) -> set[str]:
    return {os.fsdecode(os.path.join(folder, b".gitignore")) for folder in folders_above(names)}
