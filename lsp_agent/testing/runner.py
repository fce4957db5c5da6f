"""Runs the tests with and without the draft, and decides which failures the draft caused."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from lsp_agent.core.terminal_output import trimmed, without_passes
from lsp_agent.core.test_results import TestRun
from lsp_agent.testing.reports import Reading, read_output
from lsp_agent.workspace.snapshot import Snapshot

_OUTPUT_CHARACTERS = 6000
_MAX_NAMED = 50
_CANNOT_START = (126, 127)
_ABOUT_FAILING_TESTS = re.compile(
    r"\b(?:fix|failing|broken|red)\s+(?:\w+\s+)?tests?\b|\btests?\s+(?:\w+\s+)?(?:pass|fail|green)",
    re.IGNORECASE,
)
_ENDS_AT_A_FAILURE = re.compile(r"(?:test|jest)\b.*&&|failfast|--bail")
# These may have had further steps to run, and do not say so.
_OPAQUE_SCRIPT = re.compile(r"(?:^|[\s;&|/])(?:g?make|just|task|(?:ba|z)?sh)(?:\s|$)|\.(?:sh|bat|cmd|ps1)\b")
_PACKAGE_SCRIPT = re.compile(r"^[>$] .+", re.MULTILINE)  # npm, pnpm and Yarn echo what they run


@dataclass(frozen=True)
class TestSuite:
    command: str
    run: Callable[[Snapshot], Awaitable[tuple[int | None, str]]]  # no exit code is a timeout


async def judge_tests(suite: TestSuite, snapshot: Snapshot, request: str) -> TestRun:
    """`request` is all that the user said and attached. The tests that it names are targets."""
    exit_code, output = await suite.run(snapshot)
    reading = await asyncio.to_thread(read_output, output)
    no_result = TestRun(
        "not_run", command=suite.command, output=trimmed(without_passes(output), _OUTPUT_CHARACTERS)
    )
    if exit_code is None:
        return replace(no_result, detail="they ran out of time (tests.timeout)")
    if reading.nothing_ran:
        return replace(no_result, detail="no test ran")
    if _is_clean(exit_code, reading):
        if reading.stopped_early and not reading.passed:
            return replace(no_result, detail="they ended without a result")
        return TestRun("passed", reading.counts, suite.command)
    last_words = (output.strip().rpartition("\n")[2].strip(" =") or f"exit code {exit_code}")[:200]
    if exit_code in _CANNOT_START and not reading.failures:
        return replace(no_result, detail=f"they could not start: {last_words}")

    exit_before, output_before = await suite.run(snapshot.without_draft())
    before = await asyncio.to_thread(read_output, output_before)
    failed = replace(no_result, status="failed", detail=reading.counts or last_words)
    if _is_clean(exit_before, before):
        return replace(failed, failures=reading.failures[:_MAX_NAMED])
    if not reading.failures:
        if before.passed and not reading.counts:
            return failed  # they ran without the draft, and cannot with it
        return replace(no_result, detail=f"they fail without the edit too, and name no test: {last_words}")
    old = [name for name in reading.failures if name in before.failures]
    if (
        len(old) == len(reading.failures)
        and all(name.endswith(".py") for name in old)
        and reading.stopped_early
    ):
        return replace(no_result, detail=f"{old[0]} cannot be loaded, with or without the edit")
    named = [name for name in {*reading.failures, *before.failures} if _is_named(name, request)]
    targeted = named or (old if _ABOUT_FAILING_TESTS.search(request) else [])
    old = [name for name in old if name not in targeted]
    if counting := [name for name in reading.failures if name not in old]:
        return replace(failed, failures=tuple(counting[:_MAX_NAMED]), old_failures=tuple(old))
    # Each failure that has a name is old. That is a pass only if nothing can be hidden behind them.
    if reading.failed > before.failed or (exit_code and exit_before == 0):
        return replace(failed, old_failures=tuple(old))
    exits_with_its_count = (exit_code, exit_before) == (reading.failed, before.failed)  # as Mocha does
    if reading.stopped_early or not reading.passed or _may_end_at_a_failure(suite.command, output):
        doubt = "some may not have got past the failures that were there"
    elif reading.passed < before.passed or not (exit_code in (0, exit_before) or exits_with_its_count):
        doubt = "they did not get as far as without the edit"
    else:
        return TestRun("passed", reading.counts, suite.command, old_failures=tuple(old))
    return replace(no_result, detail=doubt, old_failures=tuple(old))


def _may_end_at_a_failure(command: str, output: str) -> bool:
    lines = (command, *_PACKAGE_SCRIPT.findall(output)[:2])
    return any(_ENDS_AT_A_FAILURE.search(line) or _OPAQUE_SCRIPT.search(line) for line in lines)


def _is_clean(exit_code: int | None, reading: Reading) -> bool:
    """A pipe hides the runner's exit code."""
    return exit_code == 0 and not reading.failures and not reading.failed


def _is_named(test: str, request: str) -> bool:
    """By its own name, or by its file's."""
    parts = re.split(r"::| [>›] | \(", test)
    names = {parts[0].rpartition("/")[2], parts[-1].partition("[")[0]}
    return any(len(name) > 2 and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", request) for name in names)
