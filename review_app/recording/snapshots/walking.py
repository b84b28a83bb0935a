"""Lists a folder that is in no repository. The repositories inside it are listed by their own ignore rules."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from review_app.access import Access
from review_app.repository import ignoring, layout, listing
from review_app.repository.ignoring import IgnoreRules

# Package managers and compilers fill these, so they stay off the card. Safety copies judge them more strictly.
DEPENDENCY_FOLDERS = {
    *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".gradle", ".terraform", "Pods"),
    *(".venv", "venv", "site-packages", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
    ".git",
}
# A folder that holds one of these is a virtual environment or a cache, whatever its name.
DEPENDENCY_MARKS = {"pyvenv.cfg", "CACHEDIR.TAG"}


@dataclass
class Walk:
    root: Path
    access: Access
    deadline: float

    def result(self) -> tuple[set[bytes], IgnoreRules]:
        names: set[bytes] = set()
        rules = IgnoreRules(excludes="", files={}, hidden=listing.hidden_names(self.root, self.access))
        folders = [""]
        while folders:
            if time.monotonic() > self.deadline:
                raise TimeoutError
            prefix = folders.pop()
            if ignoring.is_under(prefix.rstrip("/"), rules["hidden"]):
                continue
            if layout.is_root(self.root / prefix):
                self._add_repository(prefix, names, rules)
            else:
                folders += self._add_folder(prefix, names, rules)
        return names, rules

    def _add_folder(self, prefix: str, names: set[bytes], rules: IgnoreRules) -> list[str]:
        """Returns the folders in it that are still to be walked."""
        entries: list[os.DirEntry[str]] = []
        with suppress(PermissionError, FileNotFoundError, NotADirectoryError), os.scandir(self.root / prefix) as found:
            entries = list(found)
        if prefix and any(entry.name in DEPENDENCY_MARKS for entry in entries):
            rules["hidden"].append(prefix.rstrip("/"))
            return []
        folders = []
        for entry in entries:
            name = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False):
                if not listing.is_staged_write(os.fsencode(name)):
                    names.add(os.fsencode(name))
            elif entry.name not in DEPENDENCY_FOLDERS:
                folders.append(f"{name}/")
        return folders

    def _add_repository(self, prefix: str, names: set[bytes], rules: IgnoreRules) -> None:
        folder = self.root / prefix
        with listing.start_listing(folder, self.access, self.deadline) as pending:
            inner_names, inner_rules = pending.result()
        encoded_prefix = os.fsencode(prefix)
        names.update(encoded_prefix + name for name in inner_names)
        for name, text in inner_rules["files"].items():
            rules["files"][prefix + name] = text
        # What the person's global rules and the repository's own exclude file leave out holds for this folder alone.
        top = f"{prefix}.gitignore"
        rules["files"][top] = inner_rules["excludes"] + "\n" + rules["files"].get(top, "")
