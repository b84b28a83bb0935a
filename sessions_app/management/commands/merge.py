from typing import Any

from django.template.defaultfilters import pluralize

from review_app.models import Report
from sessions_app.actions.git import merges, runs
from sessions_app.actions.worktrees import applying
from sessions_app.management.git_command import GitCommand
from sessions_app.models import GitRun, Session


class Command(GitCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        try:
            with self.following(runs.begin(chat, GitRun.Kind.MERGE, in_folder=True)) as progress:
                outcome = merges.merge(progress)
        except applying.Conflicts as conflicts:
            if self.wants_json:
                self.report("", Report(skipped=conflicts.files), commit=None)
            raise
        made = outcome.commit
        heading = "There is nothing to merge: the folder's branch has all of the worktree's commits."
        if made:
            commits = f"{outcome.commits} commit{pluralize(outcome.commits)}"
            heading = f"Merged {commits} into {made.branch}, now at {made.id[:7]}."
            heading += f" To take it back: oda undo {chat.short_id}"
        self.say(applying.about_branches(chat))
        self.report(heading, outcome.report, verb="written", commit=made and made.id)
        if outcome.uncommitted:
            self.warn(
                f"Changed files that are not committed in the worktree, and so were not merged: {outcome.uncommitted}"
            )
        self.say_what_follows(chat, made, in_folder=True)
