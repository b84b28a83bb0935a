"""Which files a shared chat keeps from its reviewers: those that git ignores, and those outside the project."""

import logging
import os
import time
from collections.abc import Collection
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.models import ChangedFile
from review_app.repository import ignoring, layout, listing
from review_app.storage import store
from review_app.storage.files import resolve
from sessions_app.models import Account, Mode, Session
from sessions_app.sandbox.policy import access_for

logger = logging.getLogger(__name__)
JUDGING_SECONDS = 10


def among(chat: Session, names: Collection[str]) -> set[str]:
    """Returns those of the names that are private, or all of them where that cannot be told."""
    if not names:
        return set()
    private = judge(chat, names)
    return set(names) if private is None else private


def judge(chat: Session, names: Collection[str]) -> set[str] | None:
    """Returns those of the names that are private, or None where that cannot be told."""
    if chat.workspace is None:
        return None
    worktree = chat.worktree
    lost_prefix = ""
    if worktree and not worktree.folder.is_dir():
        # It began with the workspace's rules, and the cards hold what became of them.
        lost_prefix = f"{worktree.folder}/"
        worktree = None
    try:
        access = access_for(Account.of(chat.owner), chat.workspace, Mode.READ_ONLY, worktree)
        if not access.workspace.is_dir():
            return None
        root = layout.find_root(access) or access.workspace
        places = {name: _place_in(root, access, name.removeprefix(lost_prefix)) for name in names}
        in_project = set(filter(None, places.values()))
        ignored = ignoring.ignored_names(root, in_project, _rules_on_cards(chat), time.monotonic() + JUDGING_SECONDS)
    except (Refusal, OSError) as error:
        logger.warning("could not tell which files of chat %s git ignores: %r", chat.pk, error)
        return None
    ignored.update(filter(None, (_place_in(root, access, name) for name in ignored_when_recorded(chat))))
    return {name for name, place in places.items() if place is None or place in ignored}


def ignored_when_recorded(chat: Session) -> set[str]:
    """Returns the names that git ignored when a turn touched them. They stay private, whatever becomes of the rule."""
    recorded = chat.main_chat.turns.exclude(change_set=None).values_list("change_set__ignored_names", flat=True)
    return {name for names in recorded for name in names}


def _place_in(root: Path, access: Access, name: str) -> bytes | None:
    """Returns a file's name as git has it: empty for the root, and None for what is no part of the project."""
    try:
        path = resolve(access, name)
    except Refusal:
        return None
    if path == root:
        return b""
    if not path.is_relative_to(root):
        return None
    place = os.fsencode(path.relative_to(root))
    if not listing.is_plain(place):
        return None
    return place + b"/" if os.path.isdir(path) else place


def _rules_on_cards(chat: Session) -> list[ignoring.RuleFiles]:
    """Returns the ignore rules that turns changed. Removing a rule must not expose what was written under it."""
    change_sets = chat.main_chat.turns.values("change_set")
    rows = ChangedFile.objects.filter(change_set__in=change_sets, name__endswith=".gitignore")
    changes = rows.order_by("-pk").values_list("path", "change_set__root", "change_set__workspace", "before", "after")
    states = set()
    for path, root, workspace, before, after in changes:
        top = root or workspace
        if path.is_relative_to(top):
            states |= {(str(path.relative_to(top)), state) for state in (before, after) if state.is_file}
    contents = store.fetch_many(chat.owner_id, [state for _name, state in states])
    return [{name: os.fsdecode(contents[state.digest])} for name, state in states if state.digest in contents]
