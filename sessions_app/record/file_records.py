"""Finds the recordings and restores that belong to a version, or to a message in it."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q

from review_app.diffs.drift import VersionRecords
from review_app.models import ChangeSet, Restore
from sessions_app.models import Session, Turn, Version

# A branch of a branch of a branch is rare, and each costs a query.
SOURCE_CHATS = 8


def of_version(version: Version) -> VersionRecords:
    """Selects a version's cards and restores. To a branch, its source's later turns are like another version's."""
    chat_keys = _with_sources(version.session)
    on_path = version.path_turns().exclude(change_set=None).order_by().values("change_set")
    reports = version.path_entries().filter(shown=True, restore__isnull=False).order_by()
    return VersionRecords(
        change_sets=ChangeSet.objects.filter(Q(chat_key__in=chat_keys) | Q(pk__in=on_path)),
        restores=Restore.objects.filter(chat_key__in=chat_keys, outside_checkout=False),
        change_sets_on_path=ChangeSet.objects.filter(pk__in=on_path),
        restores_on_path=Restore.objects.filter(pk__in=reports.values("restore"), outside_checkout=False),
    )


def _with_sources(chat: Session) -> list[UUID]:
    keys = [chat.pk]
    source = chat.branched_from_id
    while source and len(keys) <= SOURCE_CHATS:
        keys.append(source)
        source = Session.objects.filter(pk=source).values_list("branched_from", flat=True).first()
    return keys


def with_leftovers(version: Version, turns: Sequence[Turn]) -> list[Turn]:
    """Adds the turns of other versions that ran among these. A Retry leaves their files, and so may a rewind."""
    if not turns:
        return []
    first = turns[0]
    start = first.version.cut_seq if first.opens_version and first.version.parent_id else first.seq
    between = version.session.turns.filter(seq__gte=start, seq__lt=turns[-1].seq)
    others = between.exclude(pk__in=version.path_turns().values("pk")).exclude(change_set=None)
    return sorted([*turns, *others.select_related("change_set")], key=lambda turn: turn.seq)


def turns_undone_by_cut(version: Version, turn: Turn) -> list[Turn]:
    """Lists the turns from this one on, oldest first, with their earlier tries that a Retry left on disk."""
    later = list(version.path_turns().filter(seq__gte=turn.seq).select_related("change_set", "version"))
    retries = [turn for turn in later if turn.opens_version and turn.version.kind == Version.Kind.RETRY]
    tries = [turn for retry in retries for turn in _earlier_tries(retry)]
    return sorted(later + tries, key=lambda turn: turn.seq)


def _earlier_tries(retry: Turn) -> list[Turn]:
    """Lists the turns that a Retry repeats: those with the same prompt, back to the one that was typed."""
    chat = retry.session
    fork = retry.version.cut_seq
    at_fork = Q(seq=fork) | Q(opens_version=True, version__cut_seq=fork)
    siblings = list(chat.turns.filter(at_fork, seq__lte=retry.seq).select_related("version").order_by("-seq"))
    prompts = dict(chat.entries.filter(seq__in=[turn.seq for turn in siblings]).values_list("seq", "text"))
    tries = []
    for sibling in siblings[1:]:
        if prompts[sibling.seq] != prompts[retry.seq]:
            continue
        tries += _until_the_next_prompt(sibling)
        if sibling.seq == fork or sibling.version.kind != Version.Kind.RETRY:
            break
    return tries


def _until_the_next_prompt(first: Turn) -> list[Turn]:
    """Lists a turn, and those that a reminder or a job's end started after it, which went on with its work."""
    turns: list[Turn] = []
    for turn in first.version.turns.filter(seq__gte=first.seq).select_related("change_set").order_by("seq"):
        if turns and turn.kind == Turn.Kind.PROMPT:
            break
        turns.append(turn)
    return turns
