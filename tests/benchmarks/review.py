"""From a click on a card to the first rows of a long or a wide review: `python -m tests.benchmarks.review`."""

import json
import statistics

from tests.benchmarks import progress
from tests.benchmarks.harness import new_chat, new_repository, open_chat, serving
from tests.support.git import commit_all

RUNS, LINES_A_SIDE = 7, 2500
MANY_FILES = 200
TIMED_CLICK = """async (row) => {
  const painted = async (condition) => {
    do await new Promise(requestAnimationFrame); while (!condition());
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - started;
  };
  const started = performance.now();
  row.click();
  const first = await painted(() => document.querySelector("#panel .current ins"));
  return [first, await painted(() => !document.querySelector("#panel .current [data-partial]"))];
}"""


def add_long_files(folder):
    """No two files are alike, so that no run finds its colours cached."""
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
        assert page.locator("#panel .file-section.current :is(ins, del)").count() == 2 * LINES_A_SIDE
        page.get_by_role("button", name="Close Review").click()
        page.wait_for_timeout(300)


def add_many_files(folder):
    for number in range(MANY_FILES):
        unchanged = "".join(f"value_{line} = {number}\n" for line in range(60))
        (folder / f"module{number:03}.py").write_text(f"first = old()\n{unchanged}last = old()\n")
    commit_all(folder)


def time_wide_reviews(page):
    page.get_by_role("textbox", name="Message", exact=True).fill("Rename it")
    page.keyboard.press("Enter")
    for _ in range(RUNS):
        first, _ = page.locator(".changes-row").first.evaluate(TIMED_CLICK)
        yield first
        assert page.locator("#panel .file-section").count() == MANY_FILES
        page.get_by_role("button", name="Close Review").click()
        page.wait_for_timeout(300)


def measure() -> dict:
    """Milliseconds, through a real server and Chromium. All but the server's first review are medians."""
    with serving() as (model, server, page):
        add_long_files(folder := new_repository())
        model.will_call("bash", command="sed -i s/old/new/ *.py", description="Rename")
        open_chat(page, server, new_chat(model, folder))
        progress.say("Reviewing long files")
        cold, *warm = time_reviews(page)
        add_many_files(folder := new_repository())
        model.will_call("bash", command="sed -i s/old/new/ *.py", description="Rename")
        open_chat(page, server, new_chat(model, folder))
        progress.say("Reviewing many files")
        wide = list(time_wide_reviews(page))
    return {
        "review_of_200_files_first_rows_ms": round(statistics.median(wide)),
        "review_first_rows_ms": round(statistics.median(first for first, _ in warm)),
        "review_first_rows_in_a_new_server_ms": round(cold[0]),
        "review_all_rows_in_colour_ms": round(statistics.median(whole for _, whole in warm)),
    }


if __name__ == "__main__":
    print(json.dumps(measure()))
