from typing import Any

from django.template.defaultfilters import filesizeformat, pluralize

from review_app.recording import retention
from sessions_app.actions.worktrees import pruning
from sessions_app.management.base import OdaCommand


class Command(OdaCommand):
    def handle(self, *args: Any, days: int | None, turns: int | None, dry_run: bool, **options: Any) -> None:
        with self.working("Looking for what can go"):
            pruned = pruning.prune(pruning.idle_time(days), dry_run=dry_run)
            freed = retention.prune(days, turns, dry_run)
        retired, gave = ("Would retire", "free") if dry_run else ("Retired", "freed")
        size = filesizeformat(freed.bytes).replace("\N{NO-BREAK SPACE}", " ")
        self.say(
            f"{retired} {freed.turns} turn{pluralize(freed.turns)} and {gave} {size} "
            f"({freed.blobs} stored file{pluralize(freed.blobs)}, "
            f"{freed.manifests} snapshot{pluralize(freed.manifests)})."
        )
        for worktree in pruned.removed:
            self.say(f"{'Would remove' if dry_run else 'Removed'} the idle worktree {worktree.branch}.")
        for worktree, reason in pruned.left:
            self.say(f"Left the idle worktree {worktree.branch}. {reason}")
        if count := pruned.expired:
            verb = "Would delete" if dry_run else "Deleted"
            self.say(f"{verb} what was kept of {count} worktree{pluralize(count)} removed over 30 days ago.")
