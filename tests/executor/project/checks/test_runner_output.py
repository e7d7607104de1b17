import pytest

from executor.project.checks.runner_output import RunnerTally

MAVEN = "[INFO] Tests run: 4, Failures: 1, Errors: 0, Skipped: 1"
THREE_RAN_AND_ONE_SKIPPED = {
    "pytest": "==== 1 failed, 2 passed, 1 skipped, 2 warnings in 61.20s (0:01:01) ====",
    "pytest -q": "2 passed, 1 skipped, 5 deselected, 1 xfailed in 0.02s",
    "unittest": "..Fs\nRan 4 tests in 0.001s\n\nFAILED (failures=1, skipped=1)",
    "node": "ℹ tests 4\nℹ pass 2\nℹ fail 1\nℹ skipped 1\nℹ todo 0",
    "tape": "# SKIP s\n1..3\n# tests 3\n# pass  2\n# fail  1",
    "tap": "Asserts:  2 pass  1 fail  1 skip  3 of 4 complete\n# { total: 4, pass: 2, fail: 1, skip: 1 }",
    "mocha": "  2 passing (4ms)\n  1 pending\n  1 failing",
    "jest": "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 skipped, 2 passed, 4 total",
    "vitest": " Test Files  1 failed (1)\n      Tests  1 failed | 2 passed | 1 skipped (4)",
    "pnpm -r": "packages/a test:       Tests  3 passed | 1 skipped (4)",
    "ava": "  3 tests passed\n  1 test skipped",
    "jasmine": "4 specs, 1 failure, 1 pending spec",
    "bun": " 2 pass\n 1 skip\n 1 fail\nRan 4 tests across 1 file. [9.00ms]",
    "go": "--- PASS: TestA (0.00s)\n    --- PASS: TestA/b (0.00s)\n--- FAIL: TestF (0.00s)\n"
    "--- SKIP: TestS (0.00s)\nFAIL\tm/a\t0.003s\nok  \tm/b\t(cached)\n?   \tm/c\t[no test files]",
    "cargo": "test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out",
    "maven": f"{MAVEN}, Time elapsed: 0.1 s -- in ATest\n{MAVEN}",
    "gradle": "> Task :test FAILED\n4 tests completed, 1 failed, 1 skipped",
    "two runners": "Ran 0 tests in 0.000s\nOK\n1 passed in 0.1s\n  2 passing (1s)\n  1 pending",
}


def tally(output, dress="{}\n"):
    counted = RunnerTally()
    for line in output.split("\n"):
        counted.feed(dress.format(line))
    return counted


@pytest.mark.parametrize("dress", ["{}", "\x1b[1;32m{}\x1b[0m\r\n"], ids=["plain", "colour and CRLF"])
@pytest.mark.parametrize("runner", THREE_RAN_AND_ONE_SKIPPED)
def test_each_runners_summary_is_counted_once(runner, dress):
    counted = tally(THREE_RAN_AND_ONE_SKIPPED[runner], dress)
    assert (counted.ran, counted.skipped) == (3, 1)


@pytest.mark.parametrize(
    "output",
    [
        "Ran 0 tests in 0.000s\n\nOK",
        "ss\nRan 2 tests in 0.000s\n\nOK (skipped=2)",
        "=== no tests ran in 0.01s ===",
        "3 skipped, 1 deselected in 0.01s",
        "  0 passing (0ms)",
        "# tests 0\n# pass 0\n# fail 0",
        "No tests found, exiting with code 0",
        "No specs found",
        "  1 test skipped",
        "?   \tm\t[no test files]",
        "ok  \tm\t0.002s [no tests to run]",
        "testing: warning: no tests to run\nPASS\nok  \tm\t0.002s",
        "[INFO] Tests are skipped.",
        "> Task :test NO-SOURCE",
    ],
)
def test_a_runner_that_ran_nothing_gives_zero(output):
    assert tally(output).ran == 0


@pytest.mark.parametrize(
    "output",
    [
        "All good.\nOK\n3 pending\n2 files in 0.3s",
        "E   assert 'Ran 0 tests in 0.000s' in output",
        "=== 1 error in 0.10s ===",
        "Test Suites: 1 failed, 1 total\nTests:       0 total",
        "?   \tm/a\t[no test files]\nFAIL\tm/b [build failed]",
        "> Task :a:test NO-SOURCE\n> Task :b:test",
        "Ran 0 tests in 0.000s\n...    [100%]",
        "9" * 100_000 + " passing (1ms)",
    ],
    ids=lambda output: output[-30:],
)
def test_output_that_leaves_a_doubt_gives_no_count(output):
    assert tally(output).ran is None


def test_skipped_subtests_do_not_cancel_a_test_that_passed():
    assert tally("sss.\nRan 2 tests in 0.000s\n\nOK (skipped=3)").ran == 1
