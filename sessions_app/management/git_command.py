"""What `oda commit` and `oda merge` share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.template.defaultfilters import pluralize

from review_app.errors import Refusal
from review_app.git.committing import Commit
from review_app.git.own_index import HookFailed
from sessions_app.actions.git import commits, merges, pushes, runs
from sessions_app.management import terminal
from sessions_app.management.base import ChatCommand
from sessions_app.models import GitRun, Session
from sessions_app.tools import ansi


class GitCommand(ChatCommand):
    @contextmanager
    def following(self, run: GitRun) -> Iterator[runs.Progress]:
        """Carry the run out, with what git and its hooks print on standard error."""
        try:
            with runs.carried_out(run, self._echo) as progress:
                yield progress
        except HookFailed as failure:
            raise Refusal(str(failure).replace(f"\n{failure.output}", "", 1)) from failure

    def _echo(self, printed: str) -> None:
        if printed:
            self.stderr.write(terminal.text(ansi.plain(printed)), style_func=str, ending="")
            self.stderr.flush()

    def say_what_follows(self, chat: Session, made: Commit | None, *, in_folder: bool) -> None:
        self.warn(*(made.warnings if made else ()))
        if not in_folder and (applied := commits.plan_for_applied(chat)):
            files = f"{len(applied.own)} applied file{pluralize(len(applied.own))}"
            command = f"oda commit {chat.short_id} --in-folder -m MESSAGE"
            self.say(f"To commit the {files} in your folder, to {applied.checkout.branch}: {command}")
        if not in_folder and (unmerged := merges.unmerged(chat)):
            self.say(f"To merge this worktree's commits into {unmerged.into}: oda merge {chat.short_id}")
        standing = pushes.status_of(chat, in_folder=in_folder)
        if standing and standing.unpushed:
            count = f"{standing.unpushed} commit{pluralize(standing.unpushed)}"
            self.say(f"{count} on {standing.checkout.branch} can be pushed to {standing.remote.name}.")
