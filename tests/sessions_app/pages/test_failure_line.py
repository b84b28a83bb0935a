"""The outputs are those of the real programs, shortened. A `»` marks the line that a row must quote."""

import pytest

from sessions_app.pages.failure_line import failure_line

OUTPUTS = {
    "a script": "ok test_error_handling\n»expected 3, got 2",
    "a script that goes on": "»FAIL total: expected 3\nok test_error_handling\nran error_cases.sh",
    "a clean part first": "lint: 0 errors\n»the port is taken\n3 passed, 0 failed",
    "pytest": """
        test_errors.py::test_total FAILED                 [ 50%]
        test_errors.py::test_error_handling PASSED        [100%]
        E   AssertionError: 2 != 3
        »FAILED test_errors.py::test_total - AssertionError: 2 != 3
        ========= 1 failed, 1 passed in 0.02s =========""",
    "pytest, collecting": """
        _________ ERROR collecting bad_test.py _________
        »E   ModuleNotFoundError: No module named 'nope'
        ERROR bad_test.py
        !!!!!!! Interrupted: 1 error during collection !!!!!!!
        1 error in 0.09s""",
    "unittest": """
        test_error_handling (test_errors.T.test_error_handling) ... ok
        FAIL: test_total (test_errors.T.test_total)
        »AssertionError: 2 != 3
        Ran 2 tests in 0.000s
        FAILED (failures=1)""",
    "go test": """
        »--- FAIL: TestTotal (0.00s)
        === RUN   TestErrorHandling
        --- PASS: TestErrorHandling (0.00s)
        FAIL\tshop\t0.002s
        FAIL""",
    "go build": "# shop [shop.test]\n»./a.go:2:11: undefined: x\nFAIL\tshop [build failed]\nFAIL",
    "cargo test": """
        test error_handling ... ok
        »test total ... FAILED
        test result: FAILED. 1 passed; 1 failed; 0 ignored
        error: test failed, to rerun pass `--lib`""",
    "cargo build": """
        »error[E0308]: mismatched types
         --> src/lib.rs:3:16
        error: could not compile `shop` (lib) due to 1 previous error""",
    "jest": """
        FAIL ./a.test.js
          »✕ adds up (4 ms)
          ✓ handles an error
        Tests:       1 failed, 1 passed, 2 total""",
    "tap": "»not ok 1 - adds up\n  error: '2 == 3'\n# Subtest: handles an error\nok 2 - handles an error\n# fail 1",
    "mocha": """
          ✔ handles an error
          1 failing
              »AssertionError [ERR_ASSERTION]: 2 == 3
              at Context.<anonymous> (errors.js:1:36)""",
    "npm": """
        npm error »Missing script: "nope"
        npm error   npm run
        npm error A complete log of this run can be found in: debug-0.log""",
    "gcc under make": """
        gcc -Wall -Werror -o a a.c
        »a.c:1:32: error: 'count' undeclared (first use in this function)
        a.c:2:18: error: control reaches end of non-void function [-Werror=return-type]
        cc1: all warnings being treated as errors
        make: *** [Makefile:2: a] Error 1""",
    "the linker": """
        »b.c:(.text+0x5): undefined reference to `f'
        collect2: error: ld returned 1 exit status
        make: *** [Makefile:4: b] Error 1""",
    "make": "»make: *** No rule to make target 'z'.  Stop.",
    "a silent recipe": "»make: *** [Makefile:2: a] Error 1",
    "tsc": "»t.ts(1,5): error TS2322: Type 'string' is not assignable to type 'number'.\nFound 1 error.",
    "only passing lines": "ok test_error_handling\n»",
}


@pytest.mark.parametrize("output", OUTPUTS.values(), ids=OUTPUTS)
def test_the_real_failure_is_quoted(output):
    marked = output.partition("»")[2].partition("\n")[0]
    assert failure_line(output.replace("»", "")) == marked
