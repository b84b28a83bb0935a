"""What a step and a token cost: `python -m tests.benchmarks.turns`."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks import progress
from tests.benchmarks.harness import new_chat, open_chat, serving
from tests.support.model_server import KEY, Call, Reply

RUNS, STEPS, LONG_TURN, TOKENS = 3, 50, 400, 200
TIMED_TURN = """async (steps) => {
  const started = performance.now();
  document.querySelector("#send").click();
  const ended = () => document.querySelector(".turn[data-state=completed]")?.querySelectorAll(".step").length === steps;
  do await new Promise(requestAnimationFrame); while (!ended());
  return performance.now() - started;
}"""
NOTE_ARRIVALS = """() => {
  window.arrivals = [];
  new MutationObserver(() => {
    const last = document.querySelector(".answer")?.textContent.match(/t(\\d+)\\s*$/)?.[1];
    while (arrivals.length <= Number(last)) arrivals.push(performance.timeOrigin + performance.now());
  }).observe(document.querySelector("#turns"), { subtree: true, childList: true, characterData: true });
}"""


def gaps_in(run, model, steps):
    """Milliseconds from the model starting each reply to the next request reaching it."""
    replied, gaps = [], []

    def reply(body):
        gaps.extend((model.asked_at - moment) * 1000 for moment in replied[-1:])
        calls = [Call("read", {"file_path": "README.md"})] if len(gaps) < steps else []
        return Reply([lambda: replied.append(time.perf_counter()), *([] if calls else ["Done."])], calls)

    model.reset()
    model.otherwise = reply
    run()
    assert len(gaps) == steps
    return gaps


def step_overhead(model):
    folder = Path(new_chat(model).session.workspace.path)

    def oda():
        chat = new_chat(model, folder)
        chat.start("Read it")
        chat.wait(every=0.25)

    gaps_in(oda, model, 1)
    odas_request = json.dumps(model.requests[0])

    def bare():
        script = Path(__file__).with_name("bare_loop.py")
        subprocess.run([sys.executable, script, model.url, KEY], input=odas_request, text=True, cwd=folder, check=True)

    # The two take turns, so that both meet the same machine.
    short = {"step": [], "bare_step": []}
    runs = {"step": oda, "bare_step": bare}
    for _ in progress.counted("Short turns", range(RUNS)):
        for name, run in runs.items():
            short[name] += gaps_in(run, model, STEPS)
    figures = {f"{name}_ms": round(statistics.median(gaps), 1) for name, gaps in short.items()}
    for name, run in progress.counted("Long turns", runs.items()):
        figures[f"{name}_400_ms"] = round(statistics.median(gaps_in(run, model, LONG_TURN)[-STEPS:]), 1)
    return figures


def steps_with_the_page_open(model, server, page):
    times = []
    for _ in progress.counted("Turns with the page open", range(RUNS)):
        open_chat(page, server, new_chat(model))
        page.locator("#prompt").fill("Read it")
        gaps_in(lambda: times.append(page.evaluate(TIMED_TURN, STEPS)), model, STEPS)
    return round(statistics.median(times))


def token_to_dom(model, server, page):
    """The tokens come 25 ms apart, in paragraphs of 40. Both ends read the machine's clock."""
    sent = []

    def pace():
        time.sleep(0.025)
        sent.append(time.time() * 1000)

    model.reset()
    model.will_say(*(piece for n in range(TOKENS) for piece in (pace, f"t{n}" + ("\n\n" if n % 40 == 39 else " "))))
    open_chat(page, server, new_chat(model))
    page.evaluate(NOTE_ARRIVALS)
    page.locator("#prompt").fill("Count")
    page.evaluate(TIMED_TURN, 0)
    return round(statistics.median(to - at for at, to in zip(sent, page.evaluate("arrivals"), strict=True)), 1)


def measure() -> dict:
    with serving() as (model, server, page):
        page.goto("about:blank")
        return step_overhead(model) | {
            "fifty_steps_with_the_page_open_ms": steps_with_the_page_open(model, server, page),
            "token_to_dom_ms": token_to_dom(model, server, page),
        }


if __name__ == "__main__":
    print(json.dumps(measure()))
