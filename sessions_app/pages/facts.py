"""The lines on top of a review and of the commit dialog. They come from Oda's record, never from the model's word."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.db.models import Q
from django.template.defaultfilters import pluralize

from review_app.access import Access
from review_app.diffs import changed_tests, dependencies, running_later
from review_app.diffs.ranges import FileDiff
from sessions_app.models import CheckRun, Session, Step, Turn
from sessions_app.models.payloads import CommandFiles, StepHosts
from sessions_app.pages import redaction
from sessions_app.pages.viewer import Viewer
from sessions_app.record.family import with_helper_chats
from sessions_app.runner.stages.check_runs import Files

NAMED_AT_FIRST = 4
MOST_NAMED = 200


@dataclass(frozen=True)
class Fact:
    label: str
    names: Sequence[str]
    is_warning: bool = False

    @property
    def first(self) -> Sequence[str]:
        return self.names[:NAMED_AT_FIRST]

    @property
    def rest(self) -> Sequence[str]:
        return self.names[NAMED_AT_FIRST:MOST_NAMED]

    @property
    def unnamed(self) -> int:
        return len(self.names[MOST_NAMED:])


def about(viewer: Viewer, root: Path, files: Sequence[FileDiff], turns: Sequence[Turn]) -> list[Fact]:
    """Returns a fact for each thing that there is something to say about."""
    later = running_later.among(root, files)
    tests = changed_tests.among(files)
    steps = _steps_of(viewer, turns)
    facts = [
        Fact(f"Run{pluralize(len(later), 's,')} later, outside the sandbox", later, is_warning=True),
        Fact("Tests deleted", tests.deleted, is_warning=True),
        Fact("Tests changed", tests.edited),
        Fact("Dependencies", dependencies.changes_in(files)),
        Fact("Hosts reached", sorted({host for step in steps for host in step.hosts.reached})),
        Fact("Changed off the card", _off_card(viewer, [step.changed_files for step in steps], files)),
    ]
    return [fact for fact in facts if fact.names]


def _steps_of(viewer: Viewer, turns: Sequence[Turn]) -> list[Step]:
    """Returns the steps of the turns, and of their helpers, that reached a host or changed something by a command."""
    started = Step.objects.filter(turn__in=turns).exclude(helper=None).values("helper")
    helpers = [member for chat in Session.objects.filter(pk__in=started) for member in with_helper_chats(chat)]
    steps = Step.objects.filter(Q(turn__in=turns) | Q(turn__in=Turn.objects.filter(session__in=helpers)))
    found = steps.exclude(hosts=StepHosts(), changed_files=CommandFiles()).defer("card", "result").order_by("pk")
    return [step for step in found if viewer.is_owner or not redaction.uses_history_or_memory(step)]


def _off_card(viewer: Viewer, changes: list[CommandFiles], files: Sequence[FileDiff]) -> list[str]:
    if not viewer.is_owner:
        has_any = any(change.off_card or change.in_git for change in changes)
        return ["ignored files or git’s state, which only the owner sees"] if has_any else []
    on_card = {file.name for file in files}
    statuses: dict[str, str] = {}
    phrases: list[str] = []
    for change in changes:
        listed = [file for file in change.listed if file["is_safety_copy"]]
        statuses |= {file["name"]: file["status"] for file in listed if file["name"] not in on_card}
        phrases += change.in_git
        if change.off_card > len(listed):
            phrases.append(f"{change.off_card - len(listed):,} further ignored files")
    deleted_first = sorted(statuses, key=lambda name: statuses[name] != "deleted")
    return [*(f"{statuses[name]} {name}" for name in deleted_first), *phrases]


@dataclass(frozen=True)
class CheckStatus:
    run: CheckRun | None = None
    is_running: bool = False
    is_known: bool = False
    """Whether Oda could read the files, both when it ran and now."""
    is_fresh: bool = False
    """Whether the checkout still holds the files that it ran on."""
    is_of_review: bool = False
    """Whether those are also the files under review."""


def check_status(chat: Session, command: str, access: Access, reviewed: Sequence[FileDiff]) -> CheckStatus:
    """Returns the newest run on the files as they are now, or else the newest of all."""
    runs = chat.main_chat.check_runs.filter(command=command).select_related("step__turn").order_by("pk")
    newest = runs.last()
    if newest is None:
        return CheckStatus()
    if newest.is_running:
        return CheckStatus(newest, is_running=True)
    files = Files.now(chat, access)
    if files and (fresh := runs.filter(files=files.digest).last()):
        return CheckStatus(fresh, is_known=True, is_fresh=True, is_of_review=files.are_as_left_by(reviewed))
    return CheckStatus(newest, is_known=bool(files and newest.files))
