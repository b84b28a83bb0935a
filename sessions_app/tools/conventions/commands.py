"""Skills and command files as the person calls them: `/name arguments`.

Send such a message as it was typed. When the agent is given it, the runner adds what `expand` returns as a note
of its own, so the bubble, Edit, Retry and Auto review all keep to the person's words.
"""

import re
from dataclasses import dataclass

from review_app.access import Access
from sessions_app.models import Account
from sessions_app.tools.conventions.library import Recipe, find_commands, find_skills

CALL = re.compile(r"/(\S+)(.*)", re.DOTALL)
PLACEHOLDER = "$ARGUMENTS"


@dataclass(frozen=True)
class SlashCommand:
    name: str
    """Without its slash."""
    description: str
    argument_hint: str = ""


def list_commands(access: Access, account: Account) -> list[SlashCommand]:
    """In order of name. It reads files, so it belongs on a thread."""
    commands = []
    for name, recipe in sorted(_recipes(access, account).items()):
        hint = recipe.document.fields.get("argument-hint", "")
        commands.append(SlashCommand(name, recipe.description, hint))
    return commands


def expand(access: Access, account: Account, text: str) -> str | None:
    """The text for the model, or None unless `text` calls one of the commands."""
    call = CALL.fullmatch(text.strip())
    if not call:
        return None
    recipe = _recipes(access, account).get(call[1])
    if recipe is None:
        return None
    arguments = call[2].strip()
    if PLACEHOLDER in recipe.instructions:
        return recipe.instructions.replace(PLACEHOLDER, arguments)
    if arguments:
        return f"{recipe.instructions}\n\nARGUMENTS: {arguments}"
    return recipe.instructions


def _recipes(access: Access, account: Account) -> dict[str, Recipe]:
    """A skill wins over a command of the same name."""
    recipes = find_commands(access, account).recipes | find_skills(access, account).recipes
    return {name: recipe for name, recipe in recipes.items() if recipe.is_for_the_person}
