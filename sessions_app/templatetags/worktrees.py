from pathlib import Path

from django import template

from review_app.recording.snapshots.repository import is_root
from sessions_app.models import Session

register = template.Library()


@register.filter
def is_in_git(chat: Session) -> bool:
    """Decides whether a worktree is offered."""
    if chat.workspace is None:
        return False
    folder = Path(chat.workspace.path).resolve()
    return any(is_root(place) for place in (folder, *folder.parents))
