"""The instructions that a project keeps for agents: `AGENTS.md` or `CLAUDE.md`, with the files that they import."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import display
from sessions_app.tools.conventions.documents import project_folders, read_text
from sessions_app.tools.conventions.references import referenced_paths

NAMES = ("AGENTS.md", "CLAUDE.md")
DEEPEST_IMPORT = 5
TOTAL_CHARACTERS = 100_000


@dataclass
class Instructions:
    sections: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A sentence for each file that could not be loaded."""
    paths: set[Path] = field(default_factory=set)

    @property
    def text(self) -> str:
        return "\n\n".join(self.sections)


def project_instructions(access: Access) -> Instructions:
    """From the repository's root down to the workspace, so that the nearest has the last word."""
    return _load(access, project_folders(access), Instructions())


def folder_instructions(access: Access, folder: Path) -> Instructions:
    """Those of one folder further down, less what the project's have imported already."""
    if not any(os.path.lexists(folder / name) for name in NAMES):
        return Instructions()
    return _load(access, [folder], Instructions(paths=project_instructions(access).paths))


def _load(access: Access, folders: list[Path], instructions: Instructions) -> Instructions:
    for folder in folders:
        for name in NAMES:
            if os.path.lexists(folder / name) and _add(access, folder / name, instructions, depth=0):
                break
    return instructions


def _add(access: Access, path: Path, instructions: Instructions, depth: int) -> bool:
    """Says whether the file is now among the instructions."""
    real_path = Path(os.path.realpath(path))
    if real_path in instructions.paths:
        return True
    name = display(access.workspace, path)
    try:
        _check_limits(instructions, depth)
        text = read_text(access, path)
    except Refusal as refusal:
        instructions.problems.append(f"The instructions in {name} were not loaded: {refusal}.")
        return False
    if not text:
        return False
    instructions.paths.add(real_path)
    instructions.sections.append(f"From {name}:\n{text}")
    for imported in referenced_paths(access, text, real_path.parent):
        if not imported.is_dir():
            _add(access, imported, instructions, depth + 1)
    return True


def _check_limits(instructions: Instructions, depth: int) -> None:
    if depth > DEEPEST_IMPORT:
        raise Refusal(f"imports go only {DEEPEST_IMPORT} files deep")
    if len(instructions.text) > TOTAL_CHARACTERS:
        raise Refusal(f"those before them already hold more than {TOTAL_CHARACTERS:,} characters")
