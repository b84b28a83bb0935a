from typing import Any

from django.template.defaultfilters import pluralize

from review_app.errors import Refusal
from sessions_app.actions.git import commits, runs
from sessions_app.actions.git.commits import Outcome
from sessions_app.actions.sharing import verdicts
from sessions_app.management.git_command import GitCommand
from sessions_app.models import GitRun, Session
from sessions_app.pages import json_outcomes


class Command(GitCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        in_folder = options["in_folder"] and chat.worktree_id is not None
        self._warn_about_reviews(chat, in_folder=in_folder)
        run = runs.begin(chat, GitRun.Kind.COMMIT, in_folder=in_folder, message="\n\n".join(options["message"]))
        with self.following(run) as progress:
            outcome = commits.commit(progress, [commits.EVERYTHING] if options["all"] else None)
        self.answer(json_outcomes.of_commit(outcome), _as_lines(outcome))
        self.say(*outcome.remarks)
        if outcome.others:
            self.say(
                f"{outcome.others} other file{pluralize(outcome.others, ' stays,s stay')} uncommitted. --all takes all."
            )
        self.say_what_follows(chat, outcome.commit, in_folder=in_folder)
        if outcome.commit is None:
            raise Refusal("None of this chat's changes can be committed." if outcome.skipped else commits.NOTHING_LEFT)

    def _warn_about_reviews(self, chat: Session, *, in_folder: bool) -> None:
        for share in chat.shares.exclude(asked=None):
            self.warn(f"Waiting for a review by {share}.")
        if chat.verdicts.exists():
            for standing in verdicts.before_commit(chat, commits.plan(chat, in_folder=in_folder).items):
                said = "approved" if standing.verdict.approves else "asked for changes"
                since = f"Changed since: {', '.join(standing.changed_names)}." if standing.is_behind else ""
                self.warn(f"{standing.verdict.reviewer} {said}. {since}".strip())


def _as_lines(outcome: Outcome) -> list[str]:
    lines = []
    if made := outcome.commit:
        lines.append(f"Committed {made.id[:7]} to {made.branch}: {made.subject}")
        lines += [f"committed: {name}" for name in made.files]
    return lines + [f"skipped: {name} ({reason})" for name, reason in outcome.skipped]
