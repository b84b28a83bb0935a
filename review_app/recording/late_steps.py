"""For a step that Oda hears of only while it runs, or afterwards. A scan may have found its changes already."""

from pathlib import Path

from review_app.models import CommandRun, SeenChange
from review_app.recording.scans import command_that_changed
from review_app.state import path_key
from review_app.storage import store


def adopt_changes(run: CommandRun) -> None:
    """Those that happened while it ran, and were taken for someone else's."""
    unowned = SeenChange.objects.filter(change_set=run.change_set, command=None, created__gte=run.started)
    own = [change.pk for change in unowned.only("path") if command_that_changed(change.path, [run])]
    for batch in store.batches(own):
        SeenChange.objects.filter(pk__in=batch).update(command=run)


def count_as_edit(run: CommandRun, path: Path) -> list[CommandRun]:
    """The step has named this file, so its change counts as a file step's. Someone else's stays theirs.

    Returns the other runs that the change was taken from.
    """
    since_it_began = SeenChange.objects.filter(change_set=run.change_set, key=path_key(path), created__gte=run.started)
    changes = since_it_began.filter(is_edit=False).exclude(command=None)
    # A step that ran just before it may have been given the change.
    own = changes.filter(command=run) or changes.reverse()[:1]
    SeenChange.objects.filter(pk__in=[change.pk for change in own]).update(command=run, is_edit=True)
    return [change.command for change in own if change.command and change.command != run]
