"""Reads structured results: our hooks' records, Jest's and Vitest's JSON, JUnit XML, and cargo's list."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from xml.etree import ElementTree

from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Json
from lsp_agent.project.files import join
from lsp_agent.testing.results import Case, Coverage, Reading, Status

_JEST_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed"}
_CARGO_STATUSES: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_CARGO_LINE = re.compile(
    r"(?m)^ +(?:Running (?:unittests )?(\S+)|Doc-tests )"
    r"|^test (.+?)(?: \(line \d+\))? \.\.\. (ok|FAILED|ignored)"
)


def with_cases(printed: Reading, cases: Iterable[Case], *, stopped_early: bool) -> Reading:
    """A command may also start a runner that gives no report, so the printed totals still count."""
    cases = tuple(_numbered(cases))
    counts = Counter(case.status for case in cases)
    return replace(
        printed,
        cases=cases,
        failures=tuple(case.id for case in cases if case.status == "failed"),
        counts=printed.counts or ", ".join(f"{count:,} {status}" for status, count in counts.items()),
        passed=counts["passed"],
        failed=max(counts["failed"], printed.failed),
        nothing_ran=not (counts["passed"] or counts["failed"] or printed.passed or printed.failed),
        stopped_early=stopped_early,
    )


def json_lines(text: str) -> Iterator[Json]:
    for line in text.splitlines():
        with suppress(ValueError):  # a process was killed as it wrote
            if isinstance(value := json.loads(line), dict):
                yield value


def recorded_cases(records: Iterable[Json]) -> Iterator[Case]:
    for record in records:
        if record["kind"] == "case":
            yield Case(record["file"], record["name"], record["status"], record.get("seconds", 0))


def recorded_coverage(records: Sequence[Json], *, is_vitest: bool) -> Coverage:
    ran: dict[str, set[int]] = defaultdict(set)
    missed: dict[str, set[int]] = defaultdict(set)
    test_files: dict[str, set[str]] = defaultdict(set)
    languages, unmeasured = set(), {}
    for record in records:
        if record["kind"] == "lines":
            ran[record["file"]].update(record["ran"])
            missed[record["file"]].update(record["missed"])
            test_files[record["file"]].update(record["tests"])
            languages.add("python" if record["file"].endswith(".py") else "typescript")
        elif record["kind"] == "measured" and (record["is_vitest_worker"] or not is_vitest):
            languages.add("typescript")
        elif record["kind"] == "unmeasured":
            unmeasured[record.get("file") or record["language"]] = record["why"]
    return Coverage(dict(ran), dict(missed), dict(test_files), frozenset(languages), unmeasured)


def jest_cases(report: Json, root: Path) -> Iterator[Case]:
    """Vitest writes the same format."""
    for result in report["testResults"]:
        place = PurePath(result["name"])
        file = (place.relative_to(root) if place.is_relative_to(root) else place).as_posix()
        tests = result["assertionResults"]
        for test in tests:
            name = " > ".join(filter(None, (*test["ancestorTitles"], test["title"])))
            status = _JEST_STATUSES.get(test["status"], "skipped")
            yield Case(file, name, status, (test.get("duration") or 0) / 1000)
        if result["status"] == "failed" and all(test["status"] != "failed" for test in tests):
            yield Case(file, "", "failed")


def junit_cases(report: bytes) -> Iterator[Case]:
    try:
        tests = ElementTree.fromstring(report).iter("testcase")
    except ElementTree.ParseError as error:
        raise UserError(f"a file that tests.report names is not JUnit XML: {error}") from error
    for test in tests:
        marks = {child.tag for child in test}
        status: Status = "passed"
        if marks & {"failure", "error"}:
            status = "failed"
        elif "skipped" in marks:
            status = "skipped"
        yield Case("", " > ".join(filter(None, (test.get("classname"), test.get("name")))), status)


def cargo_cases(output: str, folder: str) -> Iterator[Case]:
    """Cargo has no stable report, but it lists every test under the target that holds it."""
    file = ""
    for target, name, result in _CARGO_LINE.findall(output):
        if name:
            yield Case(file, name, _CARGO_STATUSES[result])
        else:
            file = join(folder, target) if target else ""


def _numbered(cases: Iterable[Case]) -> Iterator[Case]:
    """Two tests may have one name, and the failure of one must not excuse the other."""
    seen: Counter[str] = Counter()
    # Node calls a file passed that has exited early, which our hook records as skipped.
    for case in sorted(cases, key=lambda case: not case.name and case.status == "passed"):
        seen[case.id] += 1
        if seen[case.id] == 1:
            yield case
        elif case.name:
            yield replace(case, name=f"{case.name} ({seen[case.id]})")
