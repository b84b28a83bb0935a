"""The list of stages."""

from sessions_app.models import Turn
from sessions_app.runner.stage import Stage
from sessions_app.runner.stages.attempt_checks import AttemptCheck
from sessions_app.runner.stages.briefing import Briefing
from sessions_app.runner.stages.check_runs import CheckRuns
from sessions_app.runner.stages.checkout import WaitForCheckout
from sessions_app.runner.stages.credentials import Credentials
from sessions_app.runner.stages.git_settings import GitSettings
from sessions_app.runner.stages.issues import LinkedIssues
from sessions_app.runner.stages.large_results import LargeResults
from sessions_app.runner.stages.search_index import SearchIndex
from sessions_app.runner.stages.titles import Title
from sessions_app.runner.stages.worktree_upkeep import WorktreeUpkeep


def for_turn(turn: Turn, change_tracker: Stage, hosts: Stage) -> list[Stage]:
    """Returns the turn's stages, in the order in which each of their hooks is called."""
    return [
        WaitForCheckout(turn),
        # From here on, a change in the folder counts as made during the turn.
        change_tracker,
        hosts,
        Credentials(turn),
        GitSettings(turn),
        Briefing(turn),
        LinkedIssues(turn),
        WorktreeUpkeep(turn),
        CheckRuns(turn),
        LargeResults(turn),
        Title(turn),
        SearchIndex(turn),
        AttemptCheck(turn),
    ]
