"""What the tour's scripted model says and calls. Its calls run through the real tools."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[tuple[str, dict[str, Any]], ...] = ()
    reasoning: str = ""


@dataclass(frozen=True)
class Stop:
    """One thing that the tour shows, and the replies that show it."""

    prompt: str
    cue: str
    """The words in a message that lead here."""
    replies: tuple[Reply, ...]
    ending_after_failure: str = (
        "A step did not go as the script expects; its row says why. That happens when a stop runs twice on the same "
        "files. Use **Rewind to here** on your first message to put them back."
    )
    is_offered: bool = True


def call(tool: str, /, **arguments: Any) -> tuple[str, dict[str, Any]]:
    return tool, arguments


def checklist(done: int) -> tuple[str, dict[str, Any]]:
    tasks = ["Find the failures", "Fix the code", "Run the tests again"]
    states = ["completed"] * done + ["in_progress"] + ["pending"] * len(tasks)
    todos = [{"content": task, "status": state} for task, state in zip(tasks, states, strict=False)]
    return call("todo_write", todos=todos)


RUN_TESTS = call("bash", command="python3 -m unittest 2>&1", description="Run the tests")
SUBTOTAL = "    return sum(prices[item] for item, quantity in basket.items())"
MONEY = '    return f"{cents // 100}.{cents % 100}"'


def fixing(subtotal: str, money: str, ending: str) -> tuple[Reply, ...]:
    edits = (
        call("edit", file_path="basket.py", old_string=SUBTOTAL, new_string=subtotal),
        call("edit", file_path="basket.py", old_string=MONEY, new_string=money),
        call(
            "write",
            file_path="CHANGES.md",
            content="# Changes\n\n- Totals count quantities.\n- Cents have two digits.\n",
        ),
    )
    return (
        Reply(
            calls=(checklist(0), RUN_TESTS, call("grep", pattern="def "), call("read", file_path="basket.py")),
            reasoning="The tests will say what is wrong.\n\nThen I will read the code that they exercise.",
        ),
        Reply("Two faults: `subtotal` ignores the quantity, and `as_money` drops a zero.", (checklist(1), *edits)),
        Reply(calls=(checklist(2), RUN_TESTS, checklist(3))),
        Reply(ending),
    )


FIXED = """I fixed both faults. Now try this:

1. Click a step to see what it did.
2. Click the card below to **review** the changes. There, click a line number to **comment**, or use \
**Revert this change**.
3. Point at your message and choose **Edit**. Add the words *another way* and send it, restoring \
the files. Then use **Compare versions** beside the ‹ 2/2 › switcher."""
FIXED_AGAIN = """This is a second version of the chat, with another fix. The first is still there: use the \
‹ › switcher on your message, or **Compare versions** to see both. **Undo restore** above takes the restore back."""
PRICE_CODE = """\
text = await read(file_path="prices.csv")
for name in ["tea", "coffee"]:
    print(await grep(pattern=name, include="*.csv"))
print(len(text.splitlines()), "lines read")"""
REPORT = """\
# Price report

| Item | Price |
|---|--:|
| tea | 4.20 |
| coffee | 8.90 |
| biscuits | 2.50 |
| teapot | 34.00 |
"""
WRONG_PRICES = "item,cents\ntea,1\n"
HOW_TO_REWIND = """I overwrote `prices.csv` with nonsense, and left a stray `notes.txt`. Take it all back:

1. Point at your message above, and choose **Rewind to here**.
2. The dialog says that both files will be restored. Choose **Rewind**.

The files return to what they were, and your message goes back into the box. This turn is kept as another version \
of the chat, and **Undo restore** can bring its files back."""
JOB_ENDED = Reply("The background job has ended, and Oda told me so. **Activity** has its output.")
HELPER_TASK = "As a helper, list the project's files."
WIDER = {"command": "ls /", "sandbox_permissions": "danger-full-access", "description": "List the top folder"}

# The first stop whose cue is in the message wins.
STOPS = (
    Stop(
        "",
        "my comments on the changes",
        (Reply("Your comments arrived with their paths, lines and quoted text. A real model would now act on them."),),
        is_offered=False,
    ),
    Stop(
        "Fix the failing tests another way",
        "another way",
        fixing(
            "    amount = 0\n    for item, quantity in basket.items():\n"
            "        amount += prices[item] * quantity\n    return amount",
            '    whole, rest = divmod(cents, 100)\n    return f"{whole}.{rest:02}"',
            FIXED_AGAIN,
        ),
        is_offered=False,
    ),
    Stop(
        "Fix the failing tests",
        "failing tests",
        fixing(SUBTOTAL.replace("prices[item]", "prices[item] * quantity"), MONEY.replace("% 100", "% 100:02"), FIXED),
    ),
    Stop(
        "Make a mistake to rewind",
        "rewind",
        (
            Reply(
                calls=(
                    call("read", file_path="prices.csv"),
                    call("write", file_path="prices.csv", content=WRONG_PRICES),
                    call("write", file_path="notes.txt", content="Left here by mistake.\n"),
                )
            ),
            Reply(HOW_TO_REWIND),
        ),
    ),
    Stop(
        "Write a price report",
        "price report",
        (
            Reply(
                calls=(
                    call("run_code", code=PRICE_CODE, description="Look up the prices"),
                    call("subagent", description="Survey the project", prompt=HELPER_TASK),
                    call(
                        "bash",
                        command="for n in 1 2 3 4 5; do echo $n; sleep 1; done",
                        description="Count in the background",
                        run_in_background=True,
                    ),
                    call("read_image", file_path="logo.png"),
                    call("read_pdf", file_path="logo.pdf"),
                    call("write", file_path="report.md", content=REPORT),
                    call("present", files=[{"path": "report.md", "description": "Prices, as a table"}]),
                )
            ),
            Reply(
                "The report is delivered below. The code step's calls are nested under it, and **Activity** "
                "shows the helper and the background job."
            ),
        ),
    ),
    Stop(
        "Show me an approval",
        "approval",
        (
            Reply(
                "A step that wants more access than the chat's mode gives must ask you. This one is harmless.",
                (call("bash", **WIDER, justification="The tour shows what an approval looks like."),),
            ),
            Reply("That step had wider access once. The chat keeps its mode."),
        ),
        ending_after_failure="The step did not run, and its row says why. Nothing is widened without your answer.",
    ),
    Stop(
        "Look back through this chat",
        "look back",
        (
            Reply(
                calls=(
                    call("session_event_search", query="tests"),
                    call("session_search", query="tests"),
                    call("session_trace"),
                )
            ),
            Reply(
                "Those lookups only read, and reach only chats in this workspace. **Ctrl/Cmd+K** is your own search."
            ),
        ),
    ),
    Stop(
        "", "as a helper", (Reply(calls=(call("glob", pattern="*"),)), Reply("I listed the files.")), is_offered=False
    ),
)
UNSCRIPTED = Stop(
    "",
    "",
    (
        Reply(
            "I am the tour's scripted model, and only know the suggestions above the message box. "
            "For real work, add a model in **Settings**."
        ),
    ),
)


def offered() -> list[str]:
    return [stop.prompt for stop in STOPS if stop.is_offered]


def stop_for(prompt: str) -> Stop:
    return next((stop for stop in STOPS if stop.cue in prompt.casefold()), UNSCRIPTED)
