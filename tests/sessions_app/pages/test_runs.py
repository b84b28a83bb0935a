import pytest
from bs4 import BeautifulSoup

from sessions_app.models import Job, Session, Step, Workspace
from sessions_app.pages.rows import Row
from sessions_app.pages.runs import Run
from sessions_app.pages.viewer import Viewer
from tests.support.model_server import Call, Reply

OWNER = Viewer.owner_of(Session(owner_id=1, workspace=Workspace(path="/srv/shop")))


def step(tool, state="settled", **arguments):
    return Row(Step(tool=tool, state=state, own_arguments=arguments), OWNER)


def command(text, exit_code=0, **more):
    card = {"output": "", "exit_code": exit_code}
    return Row(Step(tool="bash", state="settled", own_arguments={"command": text} | more, card=card), OWNER)


@pytest.mark.parametrize(
    ("failed", "later", "is_put_right"),
    [
        (command("pytest", 1), command("pytest -q 2>&1"), True),
        (command("pytest -x tests/a.py", 1), command("pytest"), True),
        (command("pytest", 1), command("pytest tests/a.py"), False),
        (command("pytest", 1), command("pytest --version"), False),
        (command("pytest", 1), command("pytest | tail"), False),
        (command("pytest", 1), command("pytest", workdir="docs"), False),
        (command("make test", 2), command("make"), False),
        (command("./check.sh", 1), command("./check.sh"), True),
        (step("edit", "failed", file_path="./a.py"), step("write", file_path="/srv/shop/a.py"), True),
        (step("edit", "failed", file_path="a.py"), step("read", file_path="a.py"), False),
        (step("edit", "failed", file_path="a.py"), step("edit", file_path="b.py"), False),
        (step("read", "failed", file_path="a.py"), step("write", file_path="a.py"), True),
        (step("grep", "failed", pattern="f("), step("grep", pattern="f[(]"), True),
        (step("web_fetch", "failed", url="https://a.test"), step("web_fetch", url="https://b.test"), False),
    ],
)
def test_a_failure_is_named_unless_a_later_step_put_it_right(failed, later, is_put_right):
    standing = [] if is_put_right else [failed]
    assert Run([failed, later]).failures == standing
    assert Run([failed], later=[Run([later])]).failures == standing
    assert Run([later, failed]).failures == [failed]


def test_failed_commands_and_nested_steps_count_but_a_job_that_was_stopped_at_will_does_not():
    failed = command("make", 3)
    nested = step("read", "failed")
    code = Row(Step(tool="run_code", state="settled"), OWNER, children=[nested])
    server = Row(Step(tool="bash", state="settled", job=Job(state="stopped")), OWNER)
    assert Run([failed, code, server]).failures == [failed, nested]


def test_a_folded_run_forgets_what_its_turn_put_right_after_speaking(chat, model):
    reads = [("read", {"file_path": name}) for name in ["later.txt", "gone.txt", *["README.md"] * 11]]
    model.will_call_all(*reads)
    model.will(Reply(["I will make it."], calls=[Call("write", {"file_path": "later.txt", "content": ""})]))
    chat.send("Go")
    summary = BeautifulSoup(chat.page(), "html.parser").select_one(".run > summary").text
    assert " ".join(summary.split()) == '13 steps · Read failed: cannot read "gone.txt": not found'
