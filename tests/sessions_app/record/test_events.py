from sessions_app import record
from sessions_app.models.payloads import NoteKind
from sessions_app.record import events
from tests.support.waiting import eventually


class Reader:
    def __init__(self, chat, since=0):
        self._version = chat.version
        self._cursor = events.cursor_before(self._version, since)

    def news(self):
        happened, self._cursor = events.after(self._version, self._cursor)
        return [in_words(event) for event in happened if not isinstance(event, events.ChatChanged)]


def in_words(event):
    match event:
        case events.EntryAdded(entry):
            return entry.text
        case events.StepChanged(step):
            return f"{step.tool} {step.state}"
    return type(event).__name__


def test_a_reader_gets_each_thing_once_and_in_order(chat, model):
    reader = Reader(chat)
    assert reader.news() == []
    model.will_call("read", file_path="README.md")
    gate = model.will_hang()
    chat.start("Read it")
    gate.wait()
    assert reader.news() == ["TurnStarted", "Read it", "read settled"]

    gate.open()
    chat.wait()
    with record.locked(session := chat.session):
        record.append(session, chat.version.pk, [record.note(NoteKind.GIT, "In between", shown=True)])
    chat.send("Again")
    assert reader.news() == ["Done.", "TurnEnded", "In between", "TurnStarted", "Again", "Done.", "TurnEnded"]
    assert reader.news() == []


def test_a_reader_hears_of_a_job_from_before_its_cursor_and_of_the_chats_end(chat, folder):
    chat.call("bash", command="until [ -e go ]; do sleep 0.05; done", run_in_background=True)
    reader = Reader(chat, since=chat.send("Meanwhile").seq)
    assert reader.news() == ["TurnStarted", "Meanwhile", "Done.", "TurnEnded"]
    (folder / "go").touch()
    assert eventually(reader.news)[0] == "JobEnded"
    chat.post("delete")
    assert reader.news() == ["ChatDeleted"]
