import json

import pytest

from sessions_app.models import Approval
from tests.support.model_server import Failure

WIDER = {"sandbox_permissions": "danger-full-access", "justification": "It is needed"}


@pytest.fixture
def outside(chat, model, scratch):
    """A file outside the workspace, which a running turn asks to write."""
    model.will_call("write", file_path=str(scratch / "out.txt"), content="x\n", **WIDER)
    chat.start("Go")
    return scratch / "out.txt"


def test_the_first_answer_wins(chat, outside):
    approval = chat.approval()
    assert "write outside the workspace" in chat.page()
    chat.answer("reject")
    assert chat.refusal("answer", approval.pk, answer="allow") == "This request has already been answered."
    assert chat.wait().steps.get().state == "rejected"
    assert not outside.exists()


def test_instructions_become_the_note_and_reach_the_model(chat, model, outside):
    chat.answer("reject", "Put it in docs/")
    step = chat.wait().steps.get()
    assert step.note == "Put it in docs/"
    assert step.result.startswith('Error: the user rejected tool "write"')
    assert step.result.endswith("Instead, the user asked: Put it in docs/")
    assert "Put it in docs/" in model.last_seen


def test_stop_withdraws_a_waiting_approval(chat, outside):
    approval = chat.approval()
    assert chat.stop().steps.get().state == "stopped"
    assert "already been answered" in chat.refusal("answer", approval.pk, answer="allow")
    assert not outside.exists()


class TestAutoReview:
    @pytest.fixture(autouse=True)
    def mode(self, chat):
        chat.set_mode("auto-review")

    def run(self, chat, model, verdict, **more):
        model.will_call("bash", command="touch ran", description="Leave a mark", **more)
        model.will_say(verdict) if isinstance(verdict, str) else model.will(verdict)
        chat.start("Please leave a mark")

    def test_a_command_that_passes_runs_and_the_reviewer_saw_only_the_person_and_the_call(self, chat, model, folder):
        chat.call("read", file_path="README.md")
        self.run(chat, model, "ALLOW")
        chat.wait()
        assert (folder / "ran").exists()
        case = json.loads(model.requests[-2]["messages"][-1]["content"])
        assert case["user_messages"] == ["Go ahead", "Please leave a mark"]
        assert "Sample" not in json.dumps(model.requests[-2])

    @pytest.mark.parametrize(
        ("verdict", "reason"),
        [
            ("DENY: nobody asked for it", "nobody asked for it"),
            ("I would ALLOW it, perhaps", "no clear verdict"),
            (Failure(401, "No"), "could not be made"),
        ],
    )
    def test_denial_doubt_and_failure_all_deny(self, chat, model, folder, verdict, reason):
        self.run(chat, model, verdict)
        step = chat.wait().steps.get()
        assert not (folder / "ran").exists()
        assert "Rejected by Auto review" in chat.page()
        body = chat.step_body(step)
        assert "Tool was not executed. Reason: " in body
        assert reason in body
        assert "touch ran" not in body

    def test_a_wider_retry_that_passes_still_needs_the_person(self, chat, model, folder):
        self.run(chat, model, "ALLOW", **WIDER)
        chat.approval()
        assert not (folder / "ran").exists()
        chat.answer("allow")
        assert chat.wait().steps.get().state == "settled"

    def test_a_wider_retry_that_is_denied_asks_nobody(self, chat, model):
        self.run(chat, model, "DENY: no", **WIDER)
        assert chat.wait().steps.get().state == "rejected"
        assert not Approval.objects.exists()


def test_an_approval_says_when_a_write_replaces_a_file(chat, model, scratch):
    (scratch / "notes.txt").write_text("Thirty years of notes\n")
    model.will_call("read", file_path=str(scratch / "notes.txt"))
    model.will_call("write", file_path=str(scratch / "notes.txt"), content="x\n", **WIDER)
    chat.start("Go")
    assert chat.approval().question == "write outside the workspace, replacing all that the file now holds"
