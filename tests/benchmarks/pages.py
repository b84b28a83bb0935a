"""Opening and cutting long chats, and what a first load fetches: `python -m tests.benchmarks.pages`."""

import json
import statistics

from tests.benchmarks import progress
from tests.benchmarks.harness import milliseconds, new_chat, open_chat, serving

RUNS, STEPS_A_TURN = 7, 5
TIMED_CLICK = """async (link) => {
  const [started, before] = [performance.now(), document.querySelector("#main > main")];
  link.click();
  do await new Promise(requestAnimationFrame); while (before.isConnected);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - started;
}"""
PAINTED = """() => new Promise((resolve) => new PerformanceObserver((list) => {
  const [paint] = list.getEntriesByName("first-contentful-paint");
  if (paint) resolve(Math.max(paint.startTime, performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd));
}).observe({ type: "paint", buffered: true }))"""
ASSET_BYTES = """performance.getEntriesByType("resource")
  .filter(({ name }) => /\\.(js|css)$/.test(name)).reduce((sum, { transferSize }) => sum + transferSize, 0)"""


def reload_ms(page):
    page.wait_for_timeout(300)
    page.reload()
    return page.evaluate(PAINTED)


def long_chat(model, server, page, turns):
    from sessions_app.actions.conversation import chats
    from tests.support.records import answered

    chat = new_chat(model)
    chats.rename(chat.session, f"{turns} turns")
    for _ in progress.counted("Writing turns", range(turns)):
        last = answered(chat.session, STEPS_A_TURN)
    opens, reloads = [], []
    for _ in progress.counted("Opening and reloading", range(RUNS)):
        page.goto(f"{server.url}/settings/")
        page.wait_for_timeout(300)
        opens.append(page.get_by_role("link", name=f"{turns} turns").evaluate(TIMED_CLICK))
        reloads.append(reload_ms(page))
    page.goto("about:blank")
    cuts = [milliseconds(chat.post, "rewind", 1, last.seq) for _ in range(RUNS)]
    medians = (round(statistics.median(times)) for times in (opens, reloads, cuts))
    return dict(zip((f"{name}_{turns}_turns_ms" for name in ("open", "reload", "cut")), medians, strict=True))


def measure() -> dict:
    with serving() as (model, server, page):
        newcomer = page.context.browser.new_context(storage_state=page.context.storage_state()).new_page()
        open_chat(newcomer, server, new_chat(model))
        figures = {"first_load_kb": round(newcomer.evaluate(ASSET_BYTES) / 1000, 1)}
        newcomer.close()
        page.goto(f"{server.url}/password/")
        figures["reload_a_page_without_scripts_ms"] = round(statistics.median(reload_ms(page) for _ in range(RUNS)))
        return figures | long_chat(model, server, page, 200) | long_chat(model, server, page, 2000)


if __name__ == "__main__":
    print(json.dumps(measure()))
