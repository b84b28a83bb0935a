import re

from sessions_app.live.follower import Follower
from sessions_app.models import Step
from sessions_app.models.payloads import Draft
from sessions_app.pages.viewer import Viewer
from sessions_app.record import events
from tests.support.model_server import Reply
from tests.support.waiting import eventually


def test_a_reasoning_row_is_drawn_with_what_was_streamed_before_it(chat, model):
    before = model.gate()
    model.will(Reply(["Done."], reasoning=[before, "A first thought", model.gate()]))
    chat.start("Go")
    before.wait()
    follower = Follower(Viewer.owner_of(chat.session), chat.version, since=0)
    follower.catch_up()
    before.open()
    eventually(Step.objects.filter(tool=Step.THINK).exists)
    assert "A first thought" in "".join(patch["html"] for patch in follower.catch_up())
    chat.stop()


def test_a_reply_that_was_recorded_since_its_draft_was_read_is_drawn_once(chat, model):
    model.will_say("The whole answer.")
    turn = chat.send("Go")
    turn.draft = Draft("The whole", reply=1)
    turn.save(update_fields=["draft"])
    assert chat.page().count(f'id="reply-{turn.pk}-1"') == 1


def test_a_turns_end_comes_with_a_new_revision_although_it_fell_inside_the_last_drawing(chat, model, monkeypatch):
    """A page loads its review and its cards again only when the revision changes."""
    model.will_say(gate := model.gate(), "Done.")
    chat.start("Go")
    gate.wait()
    follower = Follower(Viewer.owner_of(chat.session), chat.version, since=0)
    read_events = events.after

    def read_and_let_the_turn_end(*arguments):
        happened = read_events(*arguments)
        gate.open()
        chat.wait()
        return happened

    monkeypatch.setattr(events, "after", read_and_let_the_turn_end)
    running, ended = ("".join(patch["html"] for patch in follower.catch_up()) for _ in range(2))
    assert 'data-state="completed"' in ended
    assert re.findall(r'data-revision="(\d+)', ended) not in ([], re.findall(r'data-revision="(\d+)', running))
