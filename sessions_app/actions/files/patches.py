"""A chat's changes as a patch for `git apply`."""

from sessions_app.actions.files import reverts
from sessions_app.models import Turn, Version
from sessions_app.record import file_records


def of(version: Version, turn: Turn | None = None) -> tuple[bytes, list[str]]:
    """Returns the patch of one turn or of the whole version, and warnings about what it lacks or holds besides."""
    turns = [turn] if turn else list(version.path_turns().select_related("change_set"))
    change_sets = {each.number: each.change_set for each in turns if each.change_set}
    if turn is None:
        turns = file_records.with_leftovers(version, turns)
    built = reverts.patch_without_reverted(version.session, [each.change_set for each in turns if each.change_set])
    warnings = []
    for number, change_set in change_sets.items():
        if change_set.problem:
            warnings.append(f"Turn {number}: {change_set.problem}")
        elif not change_set.finished:
            warnings.append(f"Turn {number}: It is still running, and is left out.")
    for name, reason in built.left_out:
        warnings.append(f"Left out {name}: {reason}")
    for name in built.changed_between:
        warnings.append(f"{name} was also edited between the turns, and the patch includes those edits.")
    return built.data, warnings
