"""What has no safety copy is read-only for a chat's processes, until the person allows the change."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from django.template.defaultfilters import filesizeformat

from review_app import recording
from review_app.access import Access, Uncopied, is_within
from review_app.storage.files import display
from review_app.visible import first_of
from sessions_app.models import Session, Workspace
from sessions_app.models.rules import Rule, RuleKind

NAMED = 5


def guarded(chat: Session, access: Access, *, but_for: Collection[Uncopied] = (), key: UUID | None = None) -> Access:
    """Returns the access for a process of the chat. `key` is that of its recordings, if not the chat's own."""
    if not access.writable:  # It can change nothing, or it has Full access.
        return access
    chat = chat.main_chat
    found = recording.uncopied(chat.owner_id, key or chat.pk, access.workspace)
    if not found:
        return access
    rules = Workspace.objects.get(pk=chat.workspace_id or 0).rules
    allowed = [access.workspace / rule.value for rule in rules if rule.kind == RuleKind.NO_COPY]
    left = [each for each in found if each not in but_for and not is_within(each.path, allowed)]
    return replace(access, uncopied=tuple(left))


def rule_for(workspace: Path, uncopied: Uncopied) -> Rule:
    return Rule(RuleKind.NO_COPY, display(workspace, uncopied.path))


def in_words(workspace: Path, uncopied: Sequence[Uncopied]) -> str:
    """Returns their names and sizes, such as "data/ (6.2 GB)"."""
    names = []
    for each in sorted(uncopied, key=lambda each: -each.size):
        name = display(workspace, each.path) + ("/" if each.path.is_dir() else "")
        size = filesizeformat(each.size).replace("\N{NO-BREAK SPACE}", " ")
        names.append(("the workspace" if each.path == workspace else name) + (f" ({size})" if each.size else ""))
    return ", ".join(first_of(names, NAMED))
