"""From a click on a card to a 5,000-line review's first rows on screen: `python -m tests.benchmarks.review`."""

import json
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.git import commit_all, git
from tests.support.model_server import ScriptedModel
from tests.support.programs import require_program
from tests.support.server import Server

RUNS, LINES_A_SIDE = 7, 2500
TIMED_CLICK = """async (row) => {
  const painted = async (condition) => {
    do await new Promise(requestAnimationFrame); while (!condition());
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - started;
  };
  const started = performance.now();
  row.click();
  const first = await painted(() => document.querySelector("#panel ins"));
  return [first, await painted(() => !document.querySelector("#panel [data-partial]"))];
}"""


def make_repository(folder):
    """No two files are alike, so that no run finds its colours cached."""
    git(folder, "init", "-q")
    for run in range(RUNS + 1):
        lines = (f"value_{line} = old({run}, {line})\n" for line in range(LINES_A_SIDE))
        (folder / f"file{run}.py").write_text("".join(lines))
    commit_all(folder)


def time_reviews(page):
    page.get_by_role("textbox", name="Message", exact=True).fill("Rename it")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"All {RUNS + 1} files").click()
    for row in page.locator(".changes-row").all():
        yield row.evaluate(TIMED_CLICK)
        assert page.locator("#panel :is(ins, del)").count() == 2 * LINES_A_SIDE
        page.get_by_role("button", name="Close Review").click()
        page.wait_for_timeout(300)


def measure() -> dict:
    """Milliseconds, through a real server and Chromium. All but the server's first review are medians."""
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model, sync_playwright() as playwright:
        folder = Path(name, "workspace").resolve()
        folder.mkdir()
        make_repository(folder)
        model.will_call("bash", command="sed -i s/old/new/ *.py", description="Rename")
        places = {"ODA_DATA_DIR": f"{name}/data", "ODA_WORKSPACES_DIR": f"{name}/workspaces", "ODA_DATABASE_URL": ""}
        with Server(folder, **model.environment, **places) as server:
            chromium = require_program("chromium", "chromium-browser", "google-chrome")
            page = playwright.chromium.launch(executable_path=chromium).new_page(
                viewport={"width": 1440, "height": 900}
            )
            page.goto(server.link)
            cold, *warm = time_reviews(page)
        model.shutdown()
    return {
        "review_first_rows_ms": round(statistics.median(first for first, _ in warm)),
        "review_first_rows_in_a_new_server_ms": round(cold[0]),
        "review_all_rows_in_colour_ms": round(statistics.median(whole for _, whole in warm)),
    }


if __name__ == "__main__":
    import os

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    print(json.dumps(measure()))
