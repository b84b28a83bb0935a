"""Every budget beside its measured value: `make bench`, or `make bench ARGS="turns pages"` for some."""

import json
import subprocess
import sys

# Each part runs in a process of its own, so that none inherits another's data or warm caches.
PARTS = {
    "turns": [[]],
    "pages": [[]],
    "start": [[]],
    "snapshot": [["5000"], ["50000"]],
    "review": [[]],
    "search": [["100000"], ["1000000"]],
    "load": [["default"], ["team"]],
}


def budgets(part, figures):
    """(What was measured, its value, the most that it should be.)"""
    match part:
        case "turns":
            growth = figures["bare_step_400_ms"] - figures["bare_step_ms"]
            yield "A step, ms (twice a bare loop)", figures["step_ms"], 2 * figures["bare_step_ms"]
            yield "Step 400, ms (grows only as a bare loop does)", figures["step_400_ms"], figures["step_ms"] + growth
            yield "50 steps with the page open, ms", figures["fifty_steps_with_the_page_open_ms"], 1500
            yield "Token to DOM, ms", figures["token_to_dom_ms"], 10
        case "pages":
            yield "JS and CSS on first load, KB", figures["first_load_kb"], 100
            for action, turns in ((action, turns) for action in ("open", "reload") for turns in (200, 2000)):
                yield f"{action.title()} a chat of {turns} turns, ms", figures[f"{action}_{turns}_turns_ms"], 150
        case "start":
            yield "Start to first page, ms", figures["start_ms"], 1300
            yield "Idle memory, MiB", figures["idle_mib"], 110
            yield "Memory after a turn, MiB", figures["after_a_turn_mib"], 230
        case "snapshot":
            yield f"Warm snapshot of {figures['files']} files, times git status", figures["warm_over_git_status"], 2.5
        case "review":
            yield "First rows of a 5,000-line review, ms", figures["review_first_rows_ms"], 100
        case "search":
            for kind, budget in (("typical phrase", 20), ("commonest word", 700)):
                yield f"Search {figures['entries']} entries, {kind}, ms", figures["median ms"][kind], budget
        case "load":
            people = f"{figures['people']} people, {figures['set_up']} set-up"
            yield f"{people}, errors and lost events", figures["errors"] + figures["lost_events"], 0
            if figures["set_up"] == "default":
                yield f"{people}, page p95, ms", figures["page_p95_ms"], 300
                yield f"{people}, MiB", figures["oda_peak_mib"], 400


rows = []
for part in sys.argv[1:] or PARTS:
    for arguments in PARTS[part]:
        output = subprocess.check_output([sys.executable, "-m", f"tests.benchmarks.{part}", *arguments])
        print(part, json.dumps(figures := json.loads(output)), flush=True)
        rows += budgets(part, figures)
print(f"\n{'':58}{'Measured':>10}{'Budget':>10}")
for what, value, budget in rows:
    print(f"{what:58}{value:10g}{budget:10g}  {'met' if value <= budget else 'MISSED'}")
