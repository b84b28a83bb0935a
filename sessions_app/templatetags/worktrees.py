from pathlib import Path

from django import template

from review_app.repository.layout import is_root, roots_above
from sessions_app.models import Session

register = template.Library()


@register.filter
def is_in_git(chat: Session) -> bool:
    """Decides whether a worktree is offered."""
    if chat.workspace is None:
        return False
    return any(map(is_root, roots_above(Path(chat.workspace.path).resolve())))
