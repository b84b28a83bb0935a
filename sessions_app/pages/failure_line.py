"""Picks the line of a failed command's output that says what went wrong."""

import re

from sessions_app.tools import ansi

SEARCHED_CHARACTERS = 8_000
LINE_CHARACTERS = 300
# A test's name may well hold the word "error".
PASSING = re.compile(r"^(ok\b|OK\b|PASS|--- (PASS|SKIP)|[✓✔√]|# Subtest)|\.\.\. ?(ok|skipped|ignored)\b|\bPASSED\b")
# Quoted source, warnings, and what a build tool adds after its program has said what is wrong.
ASIDE = re.compile(
    r"^(>? ?\d* *\||collect2: |error Command failed|A complete log|make(\[\d+\])?: (Leaving|.* Error \d+))"
    r"|(^|: )(warning|note): "
)
# Later ones often only follow from the first.
FAILED_TEST_OR_DIAGNOSTIC = re.compile(
    r"^(FAILED \S+::|--- FAIL|not ok\b(?!.*# TODO)|test .* \.\.\. FAILED|[✕✗✖] (?!\d+ problem|failing tests)|error\[)"
    r"|:\d+: (fatal )?error|\berror TS\d|\.go:\d+:\d+: |undefined reference"
)
FAULT = re.compile(
    r"\w(Error|Exception)(:| \[)|(?i:(?<![\w/.-])(errors?|fail(s|ed|ing|ures?)?|fatal|panic(ked)?|exception|fault"
    r"|denied|missing|not found|no such|cannot|can't|unable|invalid)(?![\w/-]|\.\w))"
)
NO_FAULTS = re.compile(r"\b(0|no) (errors?|fail\w*)|\b(errors?|fail\w*)[ =:]+0\b", re.IGNORECASE)
TOTALS = re.compile(r"\b\d+ (previous )?(errors?|fail\w*)\b|^FAILED \(|^FAIL$|^ERROR \S+\.py$")


def failure_line(output: str) -> str:
    """Returns the first failed test or compiler error, else the last line that names a fault, else the last line."""
    lines = [line.strip("= \t") for line in ansi.plain(output[-SEARCHED_CHARACTERS:]).splitlines()]
    lines = [re.sub(r"^npm (ERR!|error) *", "", line)[:LINE_CHARACTERS] for line in lines]
    lines = [line for line in lines if line and not PASSING.search(line)]
    telling = [line for line in lines if not ASIDE.search(line)]
    if first := next(filter(FAILED_TEST_OR_DIAGNOSTIC.search, telling), ""):
        return first
    faults = [line for line in telling if FAULT.search(NO_FAULTS.sub("", line))]
    causes = [line for line in faults if not TOTALS.search(line)]
    others = [line for line in telling if not NO_FAULTS.search(line)]
    return (causes or faults or others or lines or [""])[-1]
