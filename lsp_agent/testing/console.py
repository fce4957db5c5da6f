"""Parses what a test runner prints. It gives the totals, and the failures where there is no report."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lsp_agent.core.text import counted
from lsp_agent.testing.results import Reading

_WITH_A_PLACE = (
    r"^(?:FAILED|ERROR) (\S[^:\n]*?\.py(?:::.+?)?)(?: - .*)?$",
    r"^(?:FAIL|ERROR): (\w+ \([\w.]+\).*)",
    r"^ *FAIL +(\S.* > .+)$",
    r"^ *FAIL +(\S.*) \[ .+ \]$",
)
_WITHOUT_A_PLACE = (
    r"^ *not ok \d+ - (?!.* # (?:TODO|SKIP))(.+?)(?: # .*)?$",
    r"^ *✖ (.+) \([\d.]+ms\)$",
    r"^test (.+?)(?: \(line \d+\))? \.\.\. FAILED$",
    r"^(\S+) --- FAILED$",
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # of an object that names a subtest
_NODES_RECAP = r"(?s)^✖ failing tests:$.*?(?=^ℹ tests |^> |\Z)"  # up to the next workspace of npm
_MOCHAS_RECAP = r"(?s)^  \d+ failing$(.*?)(?=^  \d+ passing |^> |\Z)"
_MOCHAS_FAILURE = r"\n\n  \d+\) (.+(?:\n {7,}\S.*)*):$"  # a line for each suite around the test
_TOTALS = (
    r"^=* ?(\d+ (?:passed|failed|errors?|skipped|deselected|xfailed)\b.*?) in [\d.]+s",
    r"^[#ℹ] ((?:pass|fail) \d+|cancelled [1-9]\d*)$",
    r"^ *Tests:? +(\d+ .+)$",
    r"^ +Errors +(\d+ errors?)$",
    r"^  (\d+ (?:passing(?= \(\w+\)$)|failing$))",
)
_NOTHING_RAN = r"no tests ran|No tests? (?:files )?found|\[no test files\]|\[no tests to run\]"
_STOPPED_EARLY = (
    r"stopping after \d+ failures?|Interrupted: \d+ errors? during collection"
    r"|^!+ (?:KeyboardInterrupt|_pytest\.outcomes\.Exit)|^panic: |^Test Suites: .* \d+ of \d+ total"
)


@dataclass(frozen=True)
class _Total:
    words: str
    passed: int
    failed: int


def read_output(output: str) -> Reading:
    placed = (name for pattern in _WITH_A_PLACE for name in _all(pattern, output))
    names = (*placed, *_numbered_failures(output), *_jest_failures(output), *_go_failures(output))
    steady = (_ADDRESS.sub("", name).strip() for name in names)
    failures = tuple(dict.fromkeys(steady))
    totals = [*_totals(output)]
    passed = sum(total.passed for total in totals)
    failed = sum(total.failed for total in totals)
    nothing_ran = not (passed or failed or failures) and bool(totals or _all(_NOTHING_RAN, output))
    counts = ", ".join(total.words for total in totals)[:200]
    return Reading(failures, counts, passed, failed, nothing_ran, _stopped_early(output, totals))


def _numbered_failures(output: str) -> Iterator[str]:
    """These runners give no file, and a name that failed in one must not excuse it in another."""
    once = re.sub(_NODES_RECAP, "", output, flags=re.MULTILINE)
    names = (name for pattern in _WITHOUT_A_PLACE for name in _all(pattern, once))
    for name, times in Counter((*names, *_mocha_failures(output))).items():
        yield name
        yield from (f"{name} ({number})" for number in range(2, times + 1))


def _mocha_failures(output: str) -> list[str]:
    titles = (title for recap in _all(_MOCHAS_RECAP, output) for title in _all(_MOCHAS_FAILURE, recap))
    return [re.sub(r"\n +", " › ", title) for title in titles]


def _jest_failures(output: str) -> Iterator[str]:
    file = ""
    for heading, name in _all(r"^ ?FAIL +(.+?)(?: \([\d.]+ m?s.*\))?$|^  ● (?!Console$)(.+)$", output):
        file = heading or file
        if name:
            yield f"{file} › {name}" if file else name


def _go_failures(output: str) -> Iterator[str]:
    """A package's line comes after its tests. It can fail without any, as when it does not build."""
    tests: list[str] = []
    for test, package in _all(r"^ *--- FAIL: (\S+)|^FAIL\t(\S+)", output):
        if test:
            tests.append(test)
        else:
            yield from [f"{name} ({package})" for name in tests] or [package]
            tests = []
    yield from tests


def _totals(output: str) -> Iterator[_Total]:
    for words in (found for pattern in _TOTALS for found in _all(pattern, output)):
        passed = _sum(r"(\d+) pass(?:ed|ing)", words) + _sum(r"^pass (\d+)", words)
        failed = _sum(r"(\d+) (?:failed|failing|error)", words) + _sum(r"^(?:fail|cancelled) (\d+)", words)
        yield _Total(words, passed, failed)
    for words, ran, rest in _all(r"^(Ran (\d+) tests?) in.*(?:\s+(?:OK|FAILED) \((.*)\))?", output):
        failed = _sum(r"(?<!expected )(?:failures|errors|unexpected successes)=(\d+)", rest)
        passed = max(int(ran) - failed - _sum(r"skipped=(\d+)", rest), 0)
        yield _Total(f"{words} ({rest})" if rest else words, passed, failed)
    if targets := _all(r"^test result: \w+\. (\d+) passed; (\d+) failed", output):
        passed, failed = (sum(map(int, column)) for column in zip(*targets, strict=True))
        yield _Total(f"{passed} passed; {failed} failed", passed, failed)
    if packages := len(_all(r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*\[no tests to run\])", output)):
        yield _Total(f"{counted(packages, 'package')} ok", packages, 0)


def _stopped_early(output: str, totals: list[_Total]) -> bool:
    # Cargo leaves out the targets after one that fails. Told not to, it lists the failed ones at its end.
    cargo_gave_up = "failed, to rerun pass" in output and not _all(r"^error: \d+ targets? failed", output)
    pytest_vanished = "= test session starts =" in output and not totals
    return (
        cargo_gave_up or pytest_vanished or _mocha_is_in_doubt(output) or bool(_all(_STOPPED_EARLY, output))
    )


def _mocha_is_in_doubt(output: str) -> bool:
    """Its settings can make it stop at the first failure, and an error's text can hide the next names."""
    failures = _mocha_failures(output)
    failing = _sum(r"^  (\d+) failing$", output)
    return failing > 0 and (len(failures) < failing or sum('" hook' not in name for name in failures) <= 1)


def _sum(pattern: str, text: str) -> int:
    return sum(map(int, _all(pattern, text)))


def _all(pattern: str, text: str) -> list[Any]:
    return re.findall(pattern, text, re.MULTILINE)
