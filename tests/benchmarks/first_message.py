"""From Send to the model's first request, just after a start: `python -m tests.benchmarks.first_message`.

The message is typed over three seconds, or over as many as are given.
"""

import json
import statistics
import sys
import time

from tests.benchmarks.harness import new_chat, open_chat, serving

RUNS = 3
MESSAGE = "What does this project do?"
TIMED_SEND = """() => {
  const now = performance.timeOrigin + performance.now();
  document.querySelector("#send").click();
  return now;
}"""


def send_to_request_ms(model, server, page, typing_seconds):
    chat, asked = new_chat(model), []
    model.will_say(lambda: asked.append(time.time() * 1000), "Done.")
    open_chat(page, server, chat)
    page.locator("#prompt").press_sequentially(MESSAGE, delay=typing_seconds * 1000 / len(MESSAGE))
    sent = page.evaluate(TIMED_SEND)
    page.locator(".turn[data-state=completed]").wait_for()
    return asked[0] - sent


def measure(typing_seconds=3) -> dict:
    firsts = []
    with serving() as (model, server, page):
        for run in range(RUNS):
            if run:
                server.stop()
                server.start()
            firsts.append(send_to_request_ms(model, server, page, typing_seconds))
        later = statistics.median(send_to_request_ms(model, server, page, 1) for _ in range(RUNS))
    return {"first_message_ms": round(statistics.median(firsts)), "later_chats_first_message_ms": round(later)}


if __name__ == "__main__":
    print(json.dumps(measure(*map(float, sys.argv[1:]))))
