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
