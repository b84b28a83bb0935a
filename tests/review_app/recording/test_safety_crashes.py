"""A process that is killed while it copies, or while it moves git's state, leaves nothing untrue behind."""

import signal
import time

import pytest
from django.utils import timezone

from review_app import recording
from review_app.models import Checkout, Hold, Restore, SafetyCopy
from review_app.recording import retention
from review_app.restoring import restore
from review_app.storage import copies
from tests.review_app.chat import GIT, fingerprint
from tests.support.git import git, state_of
from tests.support.restoring import contents
from tests.support.reviewing import commit, put

pytestmark = pytest.mark.slow


def test_a_kill_while_copies_are_made_loses_nothing_and_its_leftovers_are_pruned(chat, folder, owner, monkeypatch):
    commit(folder, {".gitignore": "data/\n"})
    put(folder, {f"data/{number}": f"result {number}" for number in range(300)})
    untouched = fingerprint(folder)
    script = """
        from review_app import recording
        from review_app.storage import streaming
        copy, made = streaming.copy, []
        def die_halfway(source, target):
            made.append(1)
            if len(made) == 250:
                os.write(target, b"res")
                die()
            copy(source, target)
        streaming.copy = die_halfway
        recording.warm(chat.owner_id, chat.access)
    """
    assert chat.start_process(script).wait() == -signal.SIGKILL
    assert fingerprint(folder) == untouched
    before = contents(folder)
    with chat.turn(), chat.command():
        assert recording.uncopied(owner.pk, chat.key, folder) == []
        git(folder, "clean", "-fdx")
    chat.rewind(everything=True)
    assert contents(folder) == before

    Hold.objects.all().delete()
    time.sleep(2.1)
    retention.prune()
    assert {path.name for path in copies.folder().glob("*/*")} == set(SafetyCopy.objects.values_list("name", flat=True))


def test_a_kill_between_two_moves_in_git_is_reported_truly_and_the_rest_can_follow(chat, folder):
    commit(folder, {"a": "second"})
    before = state_of(folder)
    with chat.turn(), chat.command():
        git(folder, "reset", "--hard", "HEAD~")
    script = """
        from review_app.repository import state_writing
        state_writing.set_value = die
        chat.rewind(everything=True)
    """
    assert chat.start_process(script).wait() == -signal.SIGKILL
    Checkout.objects.update(lease_until=timezone.now())
    restore.finish_abandoned()
    report = Restore.objects.get().report()
    assert (report.in_git, [name for name, _ in report.skipped]) == (["the branch main"], ["the index"])
    restore.carry_out(restore.prepare_the_rest(Restore.objects.get()), chat.access, GIT)
    assert state_of(folder) == before
