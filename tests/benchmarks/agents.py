"""What hosting another agent costs a page: `python -m tests.benchmarks.agents`."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import new_chat, open_chat, serving
from tests.benchmarks.turns import NOTE_ARRIVALS, TIMED_TURN
from tests.support.hosted import pick_scripted_agent

# The updates come 25 ms apart, in paragraphs of 40. Both ends read the machine's clock.
SCRIPT = """do sent = []
for n in range(200):
    time.sleep(0.025)
    sent.append(time.time() * 1000)
    say(f"t{n}" + ("\\n\\n" if n % 40 == 39 else " "))
(STATE / "sent").write_text(json.dumps(sent))"""


def update_to_dom(chat, server, page, state):
    open_chat(page, server, chat)
    page.evaluate(NOTE_ARRIVALS)
    page.locator("#prompt").fill(SCRIPT)
    page.evaluate(TIMED_TURN, 0)
    sent = json.loads((state / "sent").read_text())
    return round(statistics.median(to - at for at, to in zip(sent, page.evaluate("arrivals"), strict=True)), 1)


def library_modules_in_pages(chat):
    """The turn ran in the server. This process only draws pages."""
    chat.whole_page()
    chat.get("commands")
    chat.post("pick_agent_setting", **{"agent-mode": "ask"})
    for address in ("/settings/", "/settings/agents/new/"):
        assert chat.client.get(address).status_code == 200
    return sum(name.partition(".")[0] == "acp" for name in sys.modules)


def measure() -> dict:
    with tempfile.TemporaryDirectory() as state:
        os.environ["CODEX_HOME"] = state
        with serving() as (model, server, page):
            chat = pick_scripted_agent(new_chat(model))
            return {
                "update_to_dom_ms": update_to_dom(chat, server, page, Path(state)),
                "library_modules_in_pages": library_modules_in_pages(chat),
            }


if __name__ == "__main__":
    print(json.dumps(measure()))
