import random

import pytest

from sessions_app.emulator.frames import Frames
from sessions_app.emulator.screen import Screen


def shown(*outputs, rows=3, columns=10):
    screen = Screen(rows, columns, reply=lambda answer: None)
    for output in outputs:
        screen.feed(output.encode() if isinstance(output, str) else output)
    return screen


def text_of(lines):
    return ["".join(run[0] for run in line) for line in lines]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a\x1b[3bz", ["aaaaz", "", ""]),
        ("1\r\n2\r\n3\x1b[S", ["2", "3", ""]),
        ("1\r\n2\r\n3\x1b[T", ["", "1", "2"]),
        ("1\x1b[H\x1b[M", ["", "", ""]),
        ("\x1b(0qq\x1b(Bq", ["──q", "", ""]),
        ("⚠\ufe0f done", ["⚠ done", "", ""]),
        ("shell\x1b[?1049h\x1b[Hvim\x1b[?1049l!", ["shell!", "", ""]),
        ("\x1b[>4;2m\x1b[?4m\x1b[?u\x1bP+q544e\x1b\\\x1b[4:3m\x1b[!p\x1b[1;2;3Aok", ["ok", "", ""]),
    ],
)
def test_xterms_sequences_show_as_in_xterm(output, expected):
    screen = shown(output)
    assert text_of(screen.rows()) == expected
    assert {run[3] for line in screen.rows() for run in line} <= {""}


def test_a_smaller_screen_loses_no_text():
    screen = shown("first line\r\n2\r\n3")
    screen.fit(2, 4)
    assert text_of([*screen.scrollback, *screen.rows()]) == ["first line", "2", "3"]


@pytest.mark.parametrize("seed", range(10))
def test_frames_add_up_to_the_screen_however_the_output_is_cut(seed):
    chance = random.Random(seed)
    parts = [
        "word ",
        "账单",
        "\r\n",
        "\x1b[31m",
        "\x1b[m",
        "\x1b[>4;2m",
        "\x1b[2;3H",
        "\x1b[K",
        "\x1bPab\x1b\\",
        "\x1b[3J",
    ]
    output = "".join(chance.choices(parts, k=200)).encode()
    screen = shown()
    frames, rows, scrollback = Frames(screen), {}, []
    cuts = sorted(chance.sample(range(len(output)), 60))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        screen.feed(output[start:end])
        frame = frames.next()
        rows |= frame["rows"]
        scrollback = ([] if frame["clears"] else scrollback) + frame["scrolled"]
    whole = shown(output)
    assert (scrollback, list(rows.values())) == (list(whole.scrollback), whole.rows())
