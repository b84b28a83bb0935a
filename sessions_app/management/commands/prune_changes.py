from typing import Any

from django.template.defaultfilters import pluralize

from review_app.management.commands import prune_changes
from sessions_app.actions.worktrees import pruning
from sessions_app.management import terminal


class Command(prune_changes.Command):
    """Takes the place of the review's own command, which knows nothing of chats."""

    help = f"{prune_changes.Command.help} Also removes worktrees that are idle and hold nothing new."

    def handle(self, *args: Any, days: int | None, turns: int | None, dry_run: bool, **options: Any) -> None:
        pruned = pruning.prune(pruning.idle_time(days), dry_run=dry_run)
        super().handle(days=days, turns=turns, dry_run=dry_run)
        for worktree in pruned.removed:
            self._say(f"{'Would remove' if dry_run else 'Removed'} the idle worktree {worktree.branch}.")
        for worktree, reason in pruned.left:
            self._say(f"Left the idle worktree {worktree.branch}. {reason}")
        if count := pruned.expired:
            verb = "Would delete" if dry_run else "Deleted"
            self._say(f"{verb} what was kept of {count} worktree{pluralize(count)} removed over 30 days ago.")

    def _say(self, line: str) -> None:
        self.stdout.write(terminal.line(line))
