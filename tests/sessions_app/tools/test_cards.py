import re

import pytest
from django.urls import reverse

from sessions_app.tools import ansi
from sessions_app.tools.truncation import RESULT_BYTES, head_and_tail

MARKUP = "<img src=x onerror=go()>"


@pytest.mark.parametrize(("lines", "control"), [(8, []), (9, ["Expand 1 more line"]), (12, ["Expand 4 more lines"])])
def test_a_long_card_folds_its_middle(chat, tools, lines, control):
    body = chat.step_body(tools.call("bash", command=f"seq {lines}"))
    assert re.findall(r"Expand \d+ more lines?", body) == control
    in_view = re.findall(r"<span>(\d+)</span>", re.sub(r"<details class=.card-fold.*?</details>", "", body))
    assert in_view == [str(number) for number in [1, 2, 3, 4, *range(lines - 3, lines + 1)]]


def test_a_command_card_shows_colours_and_the_exit_code(chat):
    step = chat.call("bash", command=r"printf '\e[31mred\e[0m'; exit 2")
    assert '<span class="ansi-red">red</span>' in chat.step_body(step)
    assert "Exit code: 2" in chat.step_body(step)
    assert chat.client.get(reverse("step_copy", args=[step.pk])).text == "\x1b[31mred\x1b[0m"


def test_a_change_card_marks_a_jump_and_totals_the_change(chat, tools, folder):
    (folder / "f").write_text("old\n" + "same\n" * 30 + "old\n")
    read = tools.call("read", file_path="f", offset=3)
    assert "Lines 3–32 of 32" in chat.step_body(read)
    body = chat.step_body(tools.call("edit", file_path="f", old_string="old", new_string="new", replace_all=True))
    assert "⋯" in body
    assert "└ +2 -2 · 1 file" in body


def test_a_small_change_is_in_view_without_unfolding(tools, folder):
    (folder / "f").write_text("above\n" * 9 + "a\nb\nc\n" + "below\n" * 9)
    tools.call("read", file_path="f")
    step = tools.call("edit", file_path="f", old_string="a\nb\nc", new_string="x\ny\nz")
    assert "".join(sign for sign, _ in step.card["lines"]) == " ---+++ "
    assert step.card["line"] == 10


def test_no_card_shows_markup_as_markup(chat, model):
    model.will_call_all(
        ("write", {"file_path": MARKUP, "content": MARKUP}),
        ("read", {"file_path": MARKUP}),
        ("grep", {"pattern": "onerror"}),
        ("glob", {"pattern": "*onerror*"}),
        ("bash", {"command": f"printf '\\e[1m{MARKUP}'"}),
        ("run_code", {"code": repr(MARKUP)}),
        ("present", {"files": [{"path": MARKUP, "description": MARKUP}]}),
        ("todo_write", {"todos": [{"content": MARKUP, "status": "pending"}]}),
    )
    for step in chat.send("Go").steps.all():
        body = chat.step_body(step)
        assert "step-card" in body, step.result
        assert "&lt;img src=x" in body
        assert "<img" not in body


@pytest.mark.parametrize(
    ("output", "lines"),
    [
        (
            "\x1b[1;92ma\nb\x1b[m c",
            ['<span class="ansi-bold ansi-green">a</span>', '<span class="ansi-bold ansi-green">b</span> c'],
        ),
        ("\x1b[38;5;196ma\x1b[39;48;2;1;1;1mb", ['<span class="ansi-red">a</span>b']),
        ("10%\r\x1b[K99%\r\ndone\n", ["99%", "done"]),
        ("\x1b]8;;javascript:go()\x07link\x1b]8;;\x07", ["link"]),
    ],
)
def test_escape_codes_become_classes_or_nothing(output, lines):
    assert list(ansi.html_lines(output)) == lines


def test_truncation_cuts_between_characters():
    assert head_and_tail("x" * RESULT_BYTES) == "x" * RESULT_BYTES
    assert re.fullmatch(r"a€+\n\[Output truncated: [\d,]+ bytes omitted\]\n€+z", head_and_tail(f"a{'€' * 50_000}z"))
