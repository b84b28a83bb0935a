"""The parts of a shared chat's record that stay its owner's: memory, history lookups, skills and private files."""

import re
from copy import copy
from dataclasses import replace

from review_app.diffs.ranges import FileDiff
from review_app.models import ChangedFile
from review_app.repository import run_later
from sessions_app.models import Step
from sessions_app.models.payloads import CommandFiles, StepHosts
from sessions_app.pages import private_files
from sessions_app.pages.masked import MaskedDiff
from sessions_app.pages.viewer import Viewer
from sessions_app.sandbox.secrets import mask_for_others
from sessions_app.tools import named_files
from sessions_app.tools.catalog import TOOLS
from sessions_app.tools.files import saved_output

LOOKUP_OR_MEMORY = "This step used its owner's other chats or memory, so it is not shared."
INSTRUCTIONS = "This step loaded instructions for the agent, which are not shared."
HOOK = "A hook's command and output are not shared."
PRIVATE_FILE = "This file is not shared: git ignores it or did so earlier, or it is not known to lie in the project."
PRIVATE_TOOLS = [name for name, tool in TOOLS.items() if tool.private]
NAMES_A_PRIVATE_TOOL = re.compile(rf"\b({'|'.join(PRIVATE_TOOLS)})\b")


def uses_history_or_memory(step: Step) -> bool:
    """Whether the step used a private tool. Code that names one may print what it returns, or pass that on."""
    if step.tool in PRIVATE_TOOLS:
        return True
    if step.tool == "run_code" and NAMES_A_PRIVATE_TOOL.search(_argument(step, "code")):
        return True
    # Another agent's call to one of them that never reached Oda is known only by its title.
    if step.tool == "Step" and any(tool in _argument(step, "description") for tool in PRIVATE_TOOLS):
        return True
    return step.parent is not None and uses_history_or_memory(step.parent)


def _argument(step: Step, name: str) -> str:
    arguments = step.arguments
    return arguments if isinstance(arguments, str) else str(arguments.get(name))


def for_row(step: Step) -> Step:
    """Returns a copy of the step with only what a reviewer's row may say. Rows never show a file's contents."""
    shown = copy(step)
    shown.changed_files = _without_safety_copies(step.changed_files)
    if uses_history_or_memory(step):
        shown.call_entry = None
        shown.own_arguments = {}
        shown.card = {}
        shown.result = shown.note = ""
        shown.changed_files = CommandFiles()
        shown.hosts = StepHosts()
    elif step.tool == Step.HOOK:
        # Its command is from the owner's settings, and it may print any file.
        shown.own_arguments = {"description": step.own_arguments.get("description")}
        shown.card = {name: step.card[name] for name in ("exit_code", "seconds") if name in step.card}
        shown.result = ""
    return shown


def _without_safety_copies(files: CommandFiles) -> CommandFiles:
    listed = [file for file in files.listed if not file["is_safety_copy"]]
    off_card = max(files.off_card, len(files.listed) - len(listed))
    return replace(files, total=files.total - off_card, listed=listed, off_card=0, summary="", in_git=())


def reason_for_step(viewer: Viewer, step: Step) -> str:
    """Returns why the viewer may not open the step, or "" if they may."""
    if viewer.is_owner:
        return ""
    if step.tool == Step.HOOK:
        return HOOK
    chat = step.turn.session
    steps = [step, *step.children.all()]
    if any(map(uses_history_or_memory, steps)):
        return LOOKUP_OR_MEMORY
    if any(each.tool == "skill" for each in steps):
        return INSTRUCTIONS
    names = {name for each in steps for name in named_files.names_in(each)}
    outputs = set(filter(saved_output.is_named, names))
    for output in outputs:
        saved_by = Step.objects.filter(turn__session=chat, stored_result__endswith=output.replace("output:", "/"))
        for source in saved_by.filter(pk__lt=step.pk):
            if reason := reason_for_step(viewer, source):
                return reason
    if private_files.among(chat, names - outputs):
        return PRIVATE_FILE
    return ""


class RedactedDiff(FileDiff):
    """A changed file's name and counts, without its contents or anything that is made from them."""

    def __init__(self, diff: FileDiff) -> None:
        shown = ("path", "key", "name", "status", "kind", "before", "after", "added", "removed", "by_step")
        row = ChangedFile(**{name: getattr(diff, name) for name in shown})
        super().__init__(diff.owner_id, row, scope=diff.scope)

    @property
    def fingerprint(self) -> str:
        return str(self.key)

    @property
    def has_contents(self) -> bool:
        return False


def diffs_for(viewer: Viewer, diffs: list[FileDiff]) -> list[FileDiff]:
    """Returns the comparisons, without the contents of those that the viewer may not see."""
    if viewer.is_owner or not diffs:
        return diffs
    recorded = [half for diff in diffs for half in diff.as_recorded]
    private = private_files.judge(viewer.chat, [diff.name for diff in recorded])
    if private is None:
        # What no file step wrote was found by a snapshot, and snapshots leave out what git ignores.
        private = {diff.name for diff in recorded if diff.by_step or run_later.has_usual_name(diff.path)}
        private |= private_files.ignored_when_recorded(viewer.chat)
    shown: list[FileDiff] = []
    for diff in diffs:
        # As one comparison, a rename would show the contents of its private half.
        shown += diff.halves if private.intersection(half.name for half in diff.halves) else [diff]
    mask = mask_for_others(viewer.chat)
    return [RedactedDiff(diff) if diff.name in private else MaskedDiff(diff, mask) for diff in shown]
