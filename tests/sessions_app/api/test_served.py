"""What takes a real server: streams, the manual's example, and what loads when."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
from django.contrib.auth.models import User

from tests.support.api import events_in
from tests.support.git import git
from tests.support.programs import require_program
from tests.support.server import Server, oda_environment
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[3] / "docs/api.md"


@pytest.fixture(scope="module")
def server(django_db_setup, django_db_blocker, model_server):
    with django_db_blocker.unblock():
        # A server needs an owner to start, and each test makes its own.
        User.objects.create_superuser("first")
        server = Server(**model_server.environment)
        User.objects.all().delete()
    with server:
        yield server
        assert "Traceback" not in server.take_log()


@pytest.fixture
def http(server, script):
    with httpx2.Client(base_url=f"{server.url}/api/v1/", headers=script.headers, timeout=60, trust_env=False) as client:
        yield client


def test_the_manuals_ci_job_fetches_a_patch_and_can_be_retried(server, script, model, folder, scratch):
    require_program("curl")
    require_program("jq")
    job = re.search(r"```bash\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    model.will_call("bash", command="true", sandbox_permissions="danger-full-access", justification="To ask")
    model.will_call("write", file_path="fixed.txt", content="fixed\n")
    variables = {"ODA_URL": server.url, "ODA_TOKEN": script.token, "WORKSPACE": str(folder), "JOB_ID": "17"}
    for _ in range(2):
        subprocess.run(
            ["bash", "-c", job], cwd=scratch, env={"PATH": os.environ["PATH"]} | variables, check=True, timeout=120
        )
    git(folder, "apply", scratch / "oda.patch")
    assert (folder / "fixed.txt").read_text() == "fixed\n"


def test_a_stream_goes_on_after_its_last_event_id_and_ends_with_the_turn(http, chat, model):
    gate = model.will_hang()
    chat.start("Wait")
    with http.stream("GET", f"chats/{chat.id}/events") as response:
        assert (response.headers["Content-Type"], response.headers["X-Accel-Buffering"]) == ("text/event-stream", "no")
        last_id, first = next(events_in(response.iter_lines()))
    with http.stream("GET", f"chats/{chat.id}/events", headers={"Last-Event-ID": last_id}) as response:
        gate.open()
        rest = [event for _, event in events_in(response.iter_lines())]
    assert [event["type"] for event in [first, *rest]] == ["turn_started", "message", "answer", "result"]


def test_streams_hold_no_threads_and_end_with_their_account(server, http, chat, model):
    def threads():
        return len(list(Path(f"/proc/{server.process.pid}/task").glob("*")))

    model.will_hang()
    chat.start("Wait")
    with ExitStack() as streams:
        before = threads()
        responses = [streams.enter_context(http.stream("GET", f"chats/{chat.id}/events")) for _ in range(40)]
        assert http.get("chats").status_code == 200
        eventually(lambda: threads() < before + 20)
        User.objects.update(is_active=False)
        assert all(b'"result"' not in response.read() for response in responses)


def test_a_body_past_the_limit_is_refused_with_a_code(http):
    response = http.post("chats", content=b"x" * 5_000_000)
    assert (response.status_code, response.json()["code"]) == (413, "too-large")


def test_a_server_does_not_load_the_api_for_its_pages():
    code = "import sys, oda_site.server, django.urls; django.urls.reverse('home'); print('ninja' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], env=oda_environment(), text=True) == "False\n"
