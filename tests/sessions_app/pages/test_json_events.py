import pytest

from sessions_app import record
from sessions_app.actions.conversation import export
from sessions_app.models.payloads import NoteKind
from sessions_app.pages.json_events import EventReader, Position


def read_from(chat, position):
    return EventReader(chat.version, Position.parse(str(position))).read()


def in_words(sent):
    return [f"{event['type']} {event.get('text') or event.get('tool', '')}".strip() for _, event in sent]


def add_note(chat, text):
    record.log.append_aside(chat.session, [record.note(NoteKind.GIT, text, shown=True)])


def test_a_turn_is_told_in_order_and_ends_with_its_result(chat):
    turn = chat.write("a.txt", "one\n")
    sent = read_from(chat, Position.before(turn))
    steps = ["step_started read", "step_ended read", "step_started write", "step_ended write"]
    assert in_words(sent) == ["turn_started", "message Write it", *steps, "answer Written.", "result"]
    assert sent[-1][1] == {"type": "result"} | export.turn_as_json(turn)
    assert {(event["chat"], event["turn"]) for _, event in sent} == {(str(chat.id), 1)}
    assert sent[4][1]["arguments"] == {"file_path": "a.txt", "content": "one\n"}


@pytest.mark.slow
def test_a_reader_that_goes_on_from_any_event_gets_exactly_the_rest(chat, model):
    model.will_call("read", file_path="README.md")
    gate = model.will_hang()
    chat.start("Read it")
    gate.wait()
    add_note(chat, "Meanwhile")
    gate.open()
    chat.wait()
    add_note(chat, "In between")
    chat.send("/compact")
    chat.write("a.txt", "one\n")

    sent = read_from(chat, Position())
    assert in_words(sent)[4:8] == ["note Meanwhile", "answer Done.", "result", "note In between"]
    for number, (position, _) in enumerate(sent, 1):
        assert read_from(chat, position) == sent[number:]


def test_an_approval_is_told_once_and_again_to_a_new_reader_while_it_waits(chat):
    reader = EventReader(chat.version, Position())
    chat.begin_call("bash", command="true", sandbox_permissions="danger-full-access", justification="To try")
    approval = chat.approval()
    *_, (position, asked) = sent = reader.read()
    assert in_words(sent)[-2:] == ["step_started bash", "approval bash"]
    assert (asked["approval"], asked["question"]) == (approval.pk, approval.question)
    assert reader.read() == []
    assert in_words(read_from(chat, position)) == ["approval bash"]

    chat.answer("reject")
    chat.wait()
    assert (
        in_words(reader.read()) == in_words(read_from(chat, position)) == ["step_ended bash", "answer Done.", "result"]
    )
