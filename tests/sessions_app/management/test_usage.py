"""What a turn used, as `oda run` reports and caps it."""

import pytest

from sessions_app.actions.conversation import export
from sessions_app.models import DailyUsage

TASK = {"description": "Help", "prompt": "Look around"}


@pytest.fixture
def priced(model, settings):
    settings.ODA_MODEL = "anthropic:claude-sonnet-5-5"


def test_a_turns_usage_holds_its_helpers_requests_and_no_earlier_turns(priced, chat, model):
    first = export.turn_as_json(chat.send("Hello"))["usage"]
    model.will_call("subagent", **TASK)
    second = export.turn_as_json(chat.send("Delegate"))["usage"]
    billed = DailyUsage.objects.get()
    assert (first["requests"], second["requests"], second["output_tokens"]) == (1, 3, 60)
    assert sum(used["input_tokens"] + used["output_tokens"] for used in (first, second)) == billed.tokens
    assert 0 < first["cost"] < second["cost"] == pytest.approx(billed.cost - first["cost"])


def test_the_cap_on_requests_counts_a_helpers_and_fails_the_turn(command, model, folder):
    model.will_call("subagent", **TASK)
    model.will_call("write", file_path="a.txt", content="a\n")
    done = command("run", "Go", "--max-requests", 2, "--json")
    assert (done.code, done.json["state"], done.json["usage"]["requests"], len(model.requests)) == (1, "failed", 2, 2)
    assert "cap on requests (--max-requests 2)" in done.json["error"]
    assert done.json["changes"]["total_files"] == 1
    assert command("run", "Go on", "--continue", "--max-requests", 1).code == 0


def test_the_cap_on_cost_fails_the_turn_once_that_is_spent(priced, command, model):
    model.will_call("read", file_path="README.md")
    assert command("run", "Go", "--max-cost", 5).code == 0
    model.will_call("read", file_path="README.md")
    done = command("run", "Go", "--max-cost", "0.0001", "--json")
    assert (done.code, done.json["usage"]["requests"]) == (1, 1)
    assert "cap on cost (--max-cost 0.0001, with $0.0" in done.json["error"]


@pytest.mark.parametrize(
    ("name", "cap", "cause"),
    [
        ("openai-compatible:scripted", "--max-cost", "no price for scripted"),
        ("acp:true", "--max-requests", "cannot cap"),
    ],
)
def test_a_cap_that_cannot_be_kept_fails_the_turn_before_any_request(command, model, settings, name, cap, cause):
    settings.ODA_MODEL = name
    done = command("run", "Go", cap, 1)
    assert (done.code, cause in done.stderr, model.requests) == (1, True, [])
