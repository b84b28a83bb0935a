"""Carries out a commit, merge or push so that a page can follow its output and stop it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from django.db import connection
from django.utils import timezone

from review_app.errors import Refusal
from review_app.fields import storable
from review_app.git import committing, own_index
from review_app.git.own_index import HookFailed
from review_app.leases import lease_end, renewing
from review_app.repository.layout import find_root
from review_app.storage import checkouts
from sessions_app import record
from sessions_app.actions.git import places
from sessions_app.models import GitRun, Session
from sessions_app.sandbox.git import git_under
from sessions_app.sandbox.secrets import ChatSecrets

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

logger = logging.getLogger(__name__)
OUTPUT_CHARACTERS = 20_000
SAVE_SECONDS = 0.3
# Most runs end within this, and are answered at once.
WAIT_SECONDS = 1.5
INTERRUPTED = "Oda was interrupted while git ran. Open Commit to see how things stand."


class Progress:
    """Stores a run's output as it comes, and raises once the run is to stop."""

    def __init__(self, run: GitRun, echo: Callable[[str], None] = lambda text: None) -> None:
        self.run = run
        self.row = GitRun.objects.filter(pk=run.pk)
        self.secrets = ChatSecrets(run.chat)
        self._echo = echo
        self._output = ""
        self._saved_at = 0.0

    def __call__(self, printed: str) -> None:
        self._echo(printed)
        self._output = (self._output + printed)[-OUTPUT_CHARACTERS:]
        if time.monotonic() - self._saved_at < SAVE_SECONDS:
            return
        self._saved_at = time.monotonic()
        # A line that has yet to end may hold half a secret.
        output = self.masked(self._output.rpartition("\n")[0])
        if not self.row.filter(stop_requested=False).update(output=output) or not threading.main_thread().is_alive():
            raise Refusal(f"The {self.run.kind} was stopped.")

    def masked(self, text: str) -> str:
        if text:
            self.secrets.refresh()
        return storable(self.secrets.apply(text))


def begin(chat: Session, kind: GitRun.Kind, *, in_folder: bool = False, message: str = "") -> GitRun:
    if kind == GitRun.Kind.COMMIT:
        committing.check_message(message)
    settle_abandoned()
    with record.locked(chat):
        if running := running_in(chat):
            raise Refusal(f"This chat's {running.kind} is still running. Open Commit to follow or stop it.")
        return chat.git_runs.create(kind=kind.value, in_folder=in_folder, message=message, lease_until=lease_end())


def running_in(chat: Session) -> GitRun | None:
    return chat.git_runs.filter(lease_until__gt=timezone.now()).last()


@contextmanager
def carried_out(run: GitRun, echo: Callable[[str], None] = lambda text: None) -> Iterator[Progress]:
    """Keep the run's lease during the block, and store how it ends."""
    progress = Progress(run, echo)
    ending: dict[str, Any] = {"problem": INTERRUPTED}
    try:
        with renewing(lambda: progress.row.exclude(lease_until=None).update(lease_until=lease_end())):
            yield progress
        ending = {}
    except Refusal as refusal:
        ending = {"problem": progress.masked(str(refusal)), "is_hook_failure": isinstance(refusal, HookFailed)}
        raise
    finally:
        progress.row.update(lease_until=None, ended=timezone.now(), outcome=run.outcome, **ending)


def in_background(run: GitRun, work: Callable[[Progress], "DataclassInstance"]) -> None:
    """Start the work, and wait a moment for it."""
    is_watched = True

    def carry_out() -> None:
        try:
            with carried_out(run) as progress:
                run.outcome = asdict(work(progress))
        except Refusal as refusal:
            # Its dialog may have been closed long since.
            if not is_watched and Session.objects.filter(pk=run.chat_id).exists():
                places.note(run.chat, progress.masked(str(refusal)).partition("\n")[0])
        except Exception:
            logger.exception("a %s failed", run.kind)
        finally:
            connection.close()

    # It is no daemon, so that a server which is ending lets it stop git and put the files back.
    thread = threading.Thread(target=carry_out, name="oda-git", daemon=False)
    thread.start()
    thread.join(WAIT_SECONDS)
    is_watched = False


def stop(run: GitRun) -> None:
    GitRun.objects.filter(pk=run.pk).update(stop_requested=True)


def settle_abandoned() -> None:
    """Finish the runs whose process died: the index follows a commit that was made, or hidden edits come back."""
    lapsed = GitRun.objects.filter(lease_until__lt=timezone.now())
    for run in lapsed.select_related("chat"):
        with suppress(checkouts.CheckoutInUse):
            _settle(run)
            lapsed.filter(pk=run.pk).update(lease_until=None, ended=timezone.now(), problem=INTERRUPTED)


def _settle(run: GitRun) -> None:
    try:
        access = places.access_for(run.chat, in_folder=run.in_folder)
        if root := find_root(access):
            with checkouts.held(access.workspace, f"the end of a {run.kind}"):
                own_index.settle(git_under(access).at(root))
    except checkouts.CheckoutInUse:
        raise
    except Refusal as refusal:
        logger.warning("could not finish an interrupted %s, which the next one will: %s", run.kind, refusal)
