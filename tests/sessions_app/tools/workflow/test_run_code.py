import pytest

from sessions_app.tools.workflow import run_code
from tests.support.waiting import eventually

FULL = 'sandbox_permissions="danger-full-access", justification="It lives there."'


def test_calls_become_nested_steps(chat, tools):
    step = tools.call("run_code", code='print(await read(file_path="README.md"))\n[1 + 1]', description="Look")
    assert step.result == "1: # Sample\n[2]"
    assert [(child.tool, child.state) for child in step.children.all()] == [("read", "settled")]
    assert "1: # Sample" in chat.step_body(step)


def test_a_refused_call_raises_in_the_code(tools, scratch):
    code = 'try:\n    await write(file_path="../new", content="x")\nexcept RuntimeError as error:\n    print(error)'
    assert tools.call("run_code", code=code).result.startswith("[sandbox: file access denied")
    assert not (scratch / "new").exists()


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("print('early' + '!')\n1 / 0", "early!"),
        ("def (", "SyntaxError"),
        ("await read('README.md')", "keyword arguments only"),
        ("open('README.md').read()", "Error"),
        ("'x' * 10**10", "MemoryError"),
    ],
)
def test_failing_code_says_why(tools, code, told):
    step = tools.call("run_code", code=code)
    assert step.state == "failed"
    assert told in step.result


@pytest.mark.slow
def test_compute_is_limited_but_waiting_is_not(tools, monkeypatch):
    monkeypatch.setitem(run_code.LIMITS, "max_feed_duration_secs", 0.3)
    assert "TimeoutError" in tools.call("run_code", code="while True: pass").result
    assert tools.call("run_code", code='await bash(command="sleep 1.5; echo ok")').result == "ok\n"


def test_edits_made_together_all_land(tools, folder):
    (folder / "f").write_text("a b c d e")
    code = """import asyncio
await read(file_path="f")
await asyncio.gather(*[edit(file_path="f", old_string=old, new_string=old.upper()) for old in "abcde"])"""
    tools.call("run_code", code=code)
    assert (folder / "f").read_text() == "A B C D E"


@pytest.mark.slow
def test_ten_calls_run_at_once_and_stop_ends_them_all(chat, model, folder):
    code = 'import asyncio\nawait asyncio.gather(*[bash(command=f"touch {n}.on; sleep 600") for n in range(12)])'
    model.will_call("run_code", code=code)
    chat.start("Go")
    eventually(lambda: len(list(folder.glob("*.on"))) >= 10)
    assert [step.state for step in chat.stop().steps.all()] == ["stopped"] * 11


def test_stop_ends_code_that_only_computes(chat, model):
    model.will_call("run_code", code="import time\nprint('going')\ntime.sleep(0.1)\nwhile True: pass")
    chat.start("Go")
    eventually(lambda: chat.turns and chat.turns[-1].steps.filter(result__contains="going").exists())
    assert chat.stop().steps.get().state == "stopped"


def test_a_waiting_approval_holds_up_no_other_chat(chat, make_chat, model, owner, folder, scratch):
    model.will_call("run_code", code=f'await write(file_path="../new", content="x", {FULL})')
    chat.start("Go")
    chat.approval()
    assert make_chat(owner, folder).call("run_code", code="6 * 7").result == "42"
    chat.answer("allow")
    chat.wait()
    assert (scratch / "new").exists()


def test_code_cannot_carry_on_past_a_cancelled_approval(chat, model, folder):
    code = f"""for path in ["../new", "after"]:
    try:
        await write(file_path=path, content="x", {FULL})
    except Exception:
        pass"""
    model.will_call("run_code", code=code)
    chat.start("Go")
    chat.answer("cancel")
    assert chat.wait().steps.get(tool="run_code").state == "stopped"
    assert not (folder / "after").exists()
