from dataclasses import replace
from typing import Any

from review_app.errors import Refusal
from review_app.git.branch_summary import BranchSummary
from review_app.repository import branch_state
from sessions_app.actions.forges import drafts, opening, targets
from sessions_app.actions.git import commit_drafts, runs
from sessions_app.management.base import ChatCommand
from sessions_app.models import GitRun, Session


class Command(ChatCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        def describe(target: targets.Target, summary: BranchSummary) -> drafts.Description:
            description = self._draft(target, summary)
            return replace(description, title=options["title"] or description.title)

        checkout = targets.of(chat).checkout
        with runs.carried_out(runs.begin(chat, GitRun.Kind.PUSH)) as progress:
            outcome = opening.push_and_open(progress, checkout.position, describe, options["base"])
        if uncommitted := len(branch_state.status(checkout.git)):
            self.warn(f"Changed files that are not committed, and so are not in the pull request: {uncommitted}")
        self.answer({"url": outcome.url}, [outcome.url])

    def _draft(self, target: targets.Target, summary: BranchSummary) -> drafts.Description:
        if commit_drafts.can_draft(target.chat):
            try:
                return drafts.by_model(target, summary)
            except Refusal as refusal:
                self.warn(f"The description comes from the commits, since the model drafted none. {refusal}")
        return drafts.from_commits(target, summary)
