from django.db import OperationalError


def test_a_step_whose_result_could_not_be_written_is_unknown_and_its_files_are_recorded(chat, model, monkeypatch):
    def connection_drops(step, result):
        raise OperationalError("server closed the connection unexpectedly")

    monkeypatch.setattr("sessions_app.runner.step_recorder.StepRecorder._save_end", connection_drops)
    model.will_call("write", file_path="made.txt", content="made\n")
    turn = chat.send("Write")
    assert (turn.state, turn.steps.get().state) == ("failed", "unknown")
    assert "interrupted" in turn.error
    assert [file.name for file in turn.change_set.files.all()] == ["made.txt"]
