"""The instructions in a project's subfolders, which the model is given once it touches something there."""

from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import display, resolve
from sessions_app.tools.conventions.documents import project_folders
from sessions_app.tools.conventions.instructions import Instructions, folder_instructions


class NestedInstructions:
    """Serves one turn, in which it reads each folder's instructions once."""

    def __init__(self) -> None:
        self._by_folder: dict[str, Instructions] = {}
        self._folders_by_name: dict[str, list[str]] = {}

    def has_visited(self, names: list[str]) -> bool:
        return all(name in self._folders_by_name for name in names)

    def visit(self, access: Access, names: list[str]) -> None:
        """Reads files, so it belongs on a thread. `names` are paths as the model wrote them."""
        for name in names:
            self._folders_by_name[name] = []
            for folder in _folders_down_to(access, name):
                folder_name = display(access.workspace, folder)
                self._folders_by_name[name].append(folder_name)
                if folder_name not in self._by_folder:
                    self._by_folder[folder_name] = folder_instructions(access, folder)

    def found_for(self, names: list[str]) -> dict[str, Instructions]:
        """By their folder's name, outermost first."""
        folders = [folder for name in names for folder in self._folders_by_name[name]]
        return {folder: self._by_folder[folder] for folder in folders}


def _folders_down_to(access: Access, name: str) -> list[Path]:
    """Within the project, and without the folders down to the workspace, whose instructions the model always has."""
    try:
        path = resolve(access, name)
    except Refusal:
        return []
    always_given = project_folders(access)
    root = always_given[0]
    inside = [folder for folder in [*reversed(path.parents), path] if folder.is_relative_to(root)]
    return [folder for folder in inside if folder not in always_given and access.may_read(folder)]
