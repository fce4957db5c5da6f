"""Compares a run with the draft and one without it, and decides which failures the draft caused."""

import re
from dataclasses import replace

from lsp_agent.core.terminal_output import trimmed, without_passes
from lsp_agent.core.test_results import TestRun
from lsp_agent.testing.results import Reading
from lsp_agent.testing.suites import Suite

MAX_NAMED = 50
_OUTPUT_CHARACTERS = 6000
_CANNOT_START = (126, 127)
_ABOUT_FAILING_TESTS = re.compile(
    r"\b(?:fix|failing|broken|red)\s+(?:\w+\s+)?tests?\b|\btests?\s+(?:\w+\s+)?(?:pass|fail|green)",
    re.IGNORECASE,
)
_ENDS_AT_A_FAILURE = re.compile(r"(?:test|jest|mocha)\b.*&&|failfast|--bail")
# These may have had further steps to run, and do not say so.
_OPAQUE_SCRIPT = re.compile(r"(?:^|[\s;&|/])(?:g?make|just|task|(?:ba|z)?sh)(?:\s|$)|\.(?:sh|bat|cmd|ps1)\b")
_PACKAGE_SCRIPT = re.compile(r"^[>$] .+", re.MULTILINE)  # npm, pnpm and Yarn echo what they run


def passes_by_itself(run: Reading) -> bool:
    """Whether a run needs no comparison: it finished, tests ran, and none failed."""
    return run.is_clean and run.passed > 0 and not run.stopped_early


def compare(suite: Suite, after: Reading, before: Reading, request: str, *, is_whole: bool = True) -> TestRun:
    """`request` is all that the user said and attached. The tests that it names are targets."""
    output = trimmed(without_passes(after.output), _OUTPUT_CHARACTERS)
    failed = TestRun("failed", after.counts or after.last_words, output=output)
    no_result = TestRun("not_run", output=output, is_excused=not suite.is_configured)
    has_worked = before.passed > 0 and not before.stopped_early
    if after.exit_code is None:
        if before.exit_code is None or 2 * before.seconds > after.seconds:
            is_excused = no_result.is_excused and before.exit_code is None
            return replace(no_result, detail="they ran out of time (tests.timeout)", is_excused=is_excused)
        times = f"stopped after {after.seconds:,.0f} s, but take {before.seconds:,.1f} s without the edit"
        return replace(failed, detail=f"they hang: {times}")
    if after.is_clean:
        if passes_by_itself(after):
            return TestRun("passed", after.counts)
        trouble = (
            "they ended without a result" if after.stopped_early or not after.nothing_ran else "no test ran"
        )
        if has_worked or before.failures:
            return replace(failed, detail=f"{trouble}, though they run without the edit")
        if after.stopped_early or after.nothing_ran:
            return replace(no_result, detail=trouble)
        return TestRun("passed")  # a runner that we cannot read, so its exit code is all there is
    if before.is_clean and not (before.nothing_ran and after.nothing_ran):
        return replace(failed, failures=after.failures[:MAX_NAMED])
    if not after.failures:
        if has_worked and (after.stopped_early or not after.counts or after.nothing_ran):
            return failed  # they ran without the draft, and cannot with it
        if after.exit_code in _CANNOT_START:
            return replace(no_result, detail=f"they could not start: {after.last_words}")
        if after.nothing_ran and not after.stopped_early:
            return replace(no_result, detail="no test ran")
        return replace(
            no_result,
            detail=f"the command also fails without the edit, and names no test: {after.last_words}",
        )
    return _with_old_failures(suite, after, before, request, failed, no_result, is_whole=is_whole)


def _with_old_failures(
    suite: Suite,
    after: Reading,
    before: Reading,
    request: str,
    failed: TestRun,
    no_result: TestRun,
    *,
    is_whole: bool,
) -> TestRun:
    old = [name for name in after.failures if name in before.failures]
    if len(old) == len(after.failures) and all(name.endswith(".py") for name in old) and after.stopped_early:
        return replace(no_result, detail=f"{old[0]} cannot be loaded in your files as they are")
    named = [name for name in {*after.failures, *before.failures} if is_named(name, request)]
    targeted = named or (old if is_whole and _ABOUT_FAILING_TESTS.search(request) else [])
    old = [name for name in old if name not in targeted]
    failed = replace(failed, old_failures=tuple(old))
    if counting := [name for name in after.failures if name not in old]:
        return replace(failed, failures=tuple(counting[:MAX_NAMED]))
    # Each failure that has a name is old. That is a pass only if nothing can be hidden behind them.
    has_unnamed = after.failed - len(after.failures) > max(before.failed - len(before.failures), 0)
    if has_unnamed or (after.exit_code and before.exit_code == 0):
        return failed
    if after.stopped_early and not before.stopped_early and after.cases:
        return replace(failed, detail="they end early, though they finish without the edit")
    no_result = replace(no_result, old_failures=tuple(old))
    if not after.passed:
        return replace(no_result, detail="no test passes")
    if after.stopped_early or _may_end_at_a_failure(suite.command, after.output):
        return replace(
            no_result, detail="existing failures may have stopped the run, so the result is unknown"
        )
    # Mocha exits with the number of its failures.
    exits_with_its_count = after.exit_code == after.failed and before.exit_code == before.failed
    has_lost_some = after.passed < before.passed and not after.cases  # a report says which: see gone.py
    if has_lost_some or not (after.exit_code in (0, before.exit_code) or exits_with_its_count):
        detail = "the run ended earlier than it does without the edit"
        return replace(no_result, detail=detail, is_excused=False)
    return TestRun("passed", after.counts, old_failures=tuple(old))


def is_named(test: str, request: str) -> bool:
    """By its own name, or by its file's."""
    parts = re.split(r"::| [>›] | \(", test)
    names = {parts[0].rpartition("/")[2], parts[-1].partition("[")[0]}
    return any(len(name) > 2 and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", request) for name in names)


def _may_end_at_a_failure(command: str, output: str) -> bool:
    lines = (command, *_PACKAGE_SCRIPT.findall(output)[:2])
    return any(_ENDS_AT_A_FAILURE.search(line) or _OPAQUE_SCRIPT.search(line) for line in lines)
