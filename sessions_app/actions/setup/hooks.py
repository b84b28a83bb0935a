"""A workspace's hooks: trusting the project's, and entering the person's own."""

import re
from collections.abc import Sequence

from review_app.errors import Refusal
from sessions_app.models import Account, Mode, Workspace
from sessions_app.sandbox.policy import access_for
from sessions_app.tools.hooks import config, sources

DIGEST = re.compile("[0-9a-f]{64}")
MOST_TRUSTED = 500
OWN_CHARACTERS = 100_000


def in_folder(workspace: Workspace) -> config.Config:
    """Returns the project's hooks, as the workspace's own folder has them."""
    return sources.of_project(access_for(Account.of(workspace.owner), workspace, Mode.READ_ONLY))


def trust(workspace: Workspace, digests: Sequence[str]) -> None:
    """Trusts the hooks that the person saw. The files may hold others by now, and those go on waiting."""
    with workspace.changing("trusted_hooks"):
        all_trusted = dict.fromkeys([*workspace.trusted_hooks, *filter(DIGEST.fullmatch, digests)])
        workspace.trusted_hooks = list(all_trusted)[-MOST_TRUSTED:]


def distrust(workspace: Workspace, digest: str) -> None:
    with workspace.changing("trusted_hooks"):
        workspace.trusted_hooks = [each for each in workspace.trusted_hooks if each != digest]


def set_own(workspace: Workspace, text: str) -> None:
    text = text.strip()
    if len(text) > OWN_CHARACTERS:
        raise Refusal(f"The hooks are longer than {OWN_CHARACTERS:,} characters. Put their commands in scripts.")
    if text:
        parsed = config.parse(text)
        if parsed.problems:
            raise Refusal(parsed.problems[0])
        if not parsed.hooks:
            raise Refusal('There is no hook in this. Begin with {"hooks": {"PostToolUse": […]}}, or leave it empty.')
    workspace.own_hooks = text
    workspace.save(update_fields=["own_hooks"])


def format_and_lint(workspace: Workspace, wanted: bool) -> None:
    workspace.formats_and_lints = wanted
    workspace.save(update_fields=["formats_and_lints"])
