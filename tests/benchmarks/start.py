"""From the command to the first page, and the server's memory: `python -m tests.benchmarks.start`."""

import json
import statistics
import time

import httpx2

from tests.benchmarks.harness import new_chat, set_up_django
from tests.benchmarks.load import mebibytes
from tests.support.model_server import ScriptedModel
from tests.support.server import Server

RUNS = 5


def first_page_ms(**environment):
    browser, started = httpx2.Client(follow_redirects=True), time.perf_counter()
    with Server(**environment) as server:
        browser.get(server.link).raise_for_status()
        return round((time.perf_counter() - started) * 1000)


def measure() -> dict:
    set_up_django()
    from django.conf import settings

    figures = {
        "start_in_a_new_data_folder_ms": first_page_ms(ODA_DATA_DIR=str(settings.SCRATCH / "new")),
        "start_ms": statistics.median(first_page_ms() for _ in range(RUNS)),
    }
    with ScriptedModel() as model, Server(**model.environment) as server:
        vars(settings).update(model.environment)
        chat = new_chat(model)
        httpx2.get(server.link, follow_redirects=True).raise_for_status()
        time.sleep(2)
        figures["idle_mib"] = round(mebibytes(server.process.pid, "status", "VmRSS"))
        model.will_call("read", file_path="README.md")
        model.will_call("edit", file_path="README.md", old_string="Line 3", new_string="Line three")
        assert chat.call("bash", command="ls", description="List").state == "settled"
        figures["after_a_turn_mib"] = round(mebibytes(server.process.pid, "status", "VmRSS"))
        model.shutdown()
    return figures


if __name__ == "__main__":
    print(json.dumps(measure()))
