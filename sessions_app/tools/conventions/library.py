"""Finds the skills (`NAME/SKILL.md`) and the commands (`NAME.md`) of a project and of the home folder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import display
from sessions_app.models import Account
from sessions_app.tools.conventions.documents import project_folders, read_document
from sessions_app.tools.documents.front_matter import Document

SKILL_PATTERNS = (".agents/skills/*/SKILL.md", ".claude/skills/*/SKILL.md")
COMMAND_PATTERNS = (".claude/commands/**/*.md",)
MOST_FILES = 200
NAME_CHARACTERS = 64
DESCRIPTION_CHARACTERS = 1024


@dataclass(frozen=True)
class Recipe:
    """A skill or a command: instructions that are used by name."""

    name: str
    description: str
    path: Path
    document: Document

    @property
    def is_skill(self) -> bool:
        return self.path.name == "SKILL.md"

    @property
    def is_for_the_model(self) -> bool:
        return self.document.fields.get("disable-model-invocation", "").lower() != "true"

    @property
    def is_for_the_person(self) -> bool:
        return self.document.fields.get("user-invocable", "").lower() != "false"

    @property
    def instructions(self) -> str:
        if self.is_skill:
            return f"The paths in this skill start at {self.path.parent}\n\n{self.document.body}"
        return self.document.body


@dataclass
class Shelf:
    recipes: dict[str, Recipe] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """A sentence for each file that could not be loaded."""


def find_skills(access: Access, account: Account) -> Shelf:
    return _load(access, _paths(access, account, SKILL_PATTERNS), "skill", _skill)


def find_commands(access: Access, account: Account) -> Shelf:
    return _load(access, _paths(access, account, COMMAND_PATTERNS), "command", _command)


def _paths(access: Access, account: Account, patterns: Iterable[str]) -> list[Path]:
    """The nearest come first, and win over others of the same name."""
    folders = list(reversed(project_folders(access)))
    if account.is_trusted and Path.home() not in folders:
        folders.append(Path.home())
    paths = []
    for folder in folders:
        for pattern in patterns:
            found = islice(folder.glob(pattern), MOST_FILES + 1)
            # A link to a closed folder must not give away the names in it.
            paths += sorted(path for path in found if access.may_read(path.parent.resolve()))
    return paths


def _load(access: Access, paths: list[Path], kind: str, make: Callable[[Path, Document], Recipe]) -> Shelf:
    shelf = Shelf()
    for path in paths[:MOST_FILES]:
        try:
            recipe = make(path, read_document(access, path))
        except Refusal as refusal:
            shelf.problems.append(f"The {kind} {display(access.workspace, path)} was not loaded: {refusal}.")
        else:
            shelf.recipes.setdefault(recipe.name, recipe)
    if len(paths) > MOST_FILES:
        shelf.problems.append(f"Only the first {MOST_FILES} {kind}s were loaded. Remove some to use the others.")
    return shelf


def _skill(path: Path, document: Document) -> Recipe:
    description = document.fields.get("description")
    if not description:
        raise Refusal('it has no "description" in its front matter')
    name = document.fields.get("name") or path.parent.name
    return Recipe(_one_word(name), description[:DESCRIPTION_CHARACTERS], path, document)


def _command(path: Path, document: Document) -> Recipe:
    if not document.body:
        raise Refusal("it holds no instructions")
    first_line = document.body.partition("\n")[0].lstrip("# ")
    description = document.fields.get("description") or first_line
    return Recipe(_one_word(path.stem), description[:DESCRIPTION_CHARACTERS], path, document)


def _one_word(name: str) -> str:
    """A space would end the name in `/name arguments`."""
    text = name.encode(errors="replace").decode()
    return "-".join(text.split())[:NAME_CHARACTERS]
