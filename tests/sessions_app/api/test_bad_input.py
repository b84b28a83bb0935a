import errno
import json
from datetime import timedelta
from unittest.mock import Mock

import hypothesis
import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.utils import timezone
from schemathesis.specs.openapi import checks

from sessions_app.models import Approval, Turn
from sessions_app.pages import sidebar
from tests.support.api import Script, refusal
from tests.support.committing import name_the_author
from tests.support.schedules import Tasks


def test_each_kind_of_bad_input_gets_a_code(script, chat, folder):
    def with_body(body):
        return refusal(script.client.post("/api/v1/chats", body, "application/json"))

    for unreadable in b"{", b"\xff", b"[" * 100_000, b"9" * 5000:
        assert with_body(unreadable) == (400, "bad-request")
    good = {"prompt": "Look", "workspace": str(folder)}
    for wrong in {"prompt": "\ud800"}, {"workspace": "/\0"}, {"workspace": "."}, {"worktre": True}, {"\ud800": 1}:
        assert with_body(json.dumps(good | wrong)) == (422, "invalid")
    for refused in {"prompt": "x" * 1_000_001}, {"workspace": "/" + "x" * 5000}, {"model": ""}:
        assert with_body(json.dumps(good | refused)) == (422, "refused")
    assert with_body(b"x" * 5_000_000)[0] == 400
    for path in "", "nothing", "chats/", "chats/1", f"chats/{chat.id}/events/more", "%00%0a":
        assert refusal(script.get(path)) == (404, "not-found")
    assert refusal(script.post(f"schedules/{10**30}/run")) == (404, "not-found")
    assert refusal(script.get(f"chats/{chat.id}/diff?turn={10**30}")) == (422, "refused")
    assert refusal(script.get(f"chats?page={10**30}")) == (422, "invalid")
    assert refusal(script.get(f"chats/{chat.id}/events", **{"Last-Event-ID": "1"})) == (422, "invalid")
    assert refusal(response := script.get(f"chats/{chat.id}/stop")) == (405, "method-not-allowed")
    assert response["Allow"] == "POST"


@pytest.mark.parametrize(
    ("fault", "expected"), [(OSError(errno.ENOSPC, "Full"), (503, "unavailable")), (KeyError(), (500, "unexpected"))]
)
def test_an_outage_or_a_bug_has_a_code_too(script, monkeypatch, fault, expected):
    monkeypatch.setattr(sidebar, "own_chats", Mock(side_effect=fault))
    script.client.raise_request_exception = False
    assert refusal(script.get("chats")) == expected


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_generated_requests_get_what_the_description_promises(outsider, make_chat, folder, on_loop):
    # An ordinary account, so that no generated path can open a folder of this machine.
    chat, script = make_chat(outsider, folder), Script(outsider)
    name_the_author(folder)
    chat.will_write("a.txt", "one\n")
    step = chat.send("Write it", worktree="").steps.last()
    Turn.objects.update(lease_until=timezone.now() + timedelta(days=1))
    tasks = Tasks(chat, on_loop)
    real = {"chat_id": str(chat.id), "task_id": tasks.add(worktree="").pk}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    promises = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
    statuses = {}

    def send(case):
        real["approval_id"] = Approval.objects.create(step=step, answer="").pk
        case.path_parameters = {name: real[name] for name in case.path_parameters}
        if isinstance(case.body, dict) and str(case.body.get("workspace")).startswith("/"):
            case.body["workspace"] = str(folder)
        response = case.call(headers=script.headers)
        case.validate_response(response, checks=[schemathesis.checks.not_a_server_error, *promises])
        statuses.setdefault(case.operation.label, set()).add(response.status_code)
        tasks.wait_for_turns()

    for operation in (result.ok() for result in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:
            cases = hypothesis.given(operation.as_strategy(generation_mode=mode))
            hypothesis.settings(max_examples=4)(cases(send))()
    tasks.settle()
    assert [route for route, seen in statuses.items() if seen <= {401, 404}] == []
