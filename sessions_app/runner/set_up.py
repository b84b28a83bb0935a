"""What a new worktree lacks: the ignored files that stayed behind, and the command that would make them again."""

import os
from pathlib import Path

from review_app.access import Access
from review_app.git import ignored
from review_app.visible import first_of
from sessions_app.models import Worktree
from sessions_app.sandbox.git import git_under

NAMED = 8
IN_A_VIRTUALENV = "python3 -m venv .venv && .venv/bin/pip install"
# For each language, the first of these files that is there decides.
COMMANDS = (
    {
        "uv.lock": "uv sync",
        "poetry.lock": "poetry install",
        "pdm.lock": "pdm sync",
        "Pipfile.lock": "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev",
        "requirements.txt": f"{IN_A_VIRTUALENV} -r requirements.txt",
        "pyproject.toml": f"{IN_A_VIRTUALENV} -e .",
        "setup.py": f"{IN_A_VIRTUALENV} -e .",
    },
    {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "bun.lock": "bun install --frozen-lockfile",
        "bun.lockb": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci",
    },
    {"composer.lock": "composer install"},
    {"mix.lock": "mix deps.get"},
)


def proposal_for(folder: Path) -> str:
    """Return a set-up command for the project's lock files, or "" if it needs none that Oda knows."""
    found = [[command for name, command in each.items() if os.path.isfile(folder / name)] for each in COMMANDS]
    return " && ".join(commands[0] for commands in found if commands)


def surroundings(access: Access, worktree: Worktree) -> str:
    """Return the sentences that tell the person and the agent how the worktree differs from the folder."""
    assert access.roots
    folder = access.roots.folder
    text = (
        f"This chat works in a worktree of {folder}. "
        f"Folders beside the project, such as ../NAME, are in {folder.parent}."
    )
    tops = ignored.listed(git_under(access).at(folder))
    left = [top for top in tops if not os.path.lexists(worktree.root / top) and not _is_cache(top)]
    left.sort(key=lambda top: len(top.parts))
    if left:
        text += f" Ignored files stayed behind: {', '.join(first_of(list(map(str, left)), NAMED))}."
    return text


def _is_cache(name: Path) -> bool:
    return "cache" in name.name or name.name == ".DS_Store"
