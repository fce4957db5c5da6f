"""Replays commits through our test run, with no test setting, and compares it with a terminal's."""

import asyncio
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.replay import product
from benchmarks.replay.breaks import seeded_break
from benchmarks.replay.clone import Clone, Commit
from benchmarks.replay.repositories import Repository
from benchmarks.replay.terminal import SuiteResult, Terminal

LONG_SECONDS = 20
_A_FIX = r"(?i)\b(fix\w*|bug|prevent|avoid|correct\w*|handle|reject|preserve|restore)\b"
_TEST_PATH = re.compile(r"(^|/)tests?/|_test\.go$|\.(test|spec)\.")
_HOLDS_TESTS = re.compile(r"(^|/)test_[^/]*\.py$|_test\.go$|\.(test|spec)\.\w+$")


@dataclass(frozen=True)
class SuiteCase:
    repository: str
    commit: str
    subject: str
    seeded: str  # the break, or empty for the commit as it was merged
    terminal: str  # "passed", "failed", or "not_run" where the suite does not run there
    ours: str
    detail: str
    terminal_seconds: float  # of the whole suite, with no break
    our_seconds: float
    fails_without: tuple[bool, bool] | None = None  # whether a test shows the change: theirs, and ours
    lines_compared: int = 0
    lines_differing: list[str] = field(default_factory=list)

    @property
    def is_odd(self) -> bool:
        return (
            self.terminal != self.ours
            or bool(self.lines_differing)
            or len({*(self.fails_without or [0])}) > 1
        )


def has_code_and_tests(repository: Repository, commit: Commit) -> bool:
    paths = [path for path, text in commit.after.items() if text and repository.is_source(path)]
    return any(map(_HOLDS_TESTS.search, paths)) and any(
        repository.is_covered(p) for p in paths if not _TEST_PATH.search(p)
    )


def fixes_with_a_test(repository: Repository, clone: Clone) -> Iterator[Commit]:
    fixes = clone.latest_commits(repository.head, repository.is_source, _A_FIX)
    return (commit for commit in fixes if has_code_and_tests(repository, commit))


def replay_tests(
    repository: Repository, clone: Clone, terminal: Terminal, commit: Commit, seed: int | None, cache: Path
) -> Iterator[SuiteCase]:
    """The break goes first, so that it gains nothing from the coverage of the same change."""
    merged = terminal.test(commit.id, {})
    sources = replace(commit, after={p: text for p, text in commit.after.items() if not _TEST_PATH.search(p)})

    def case(seeded: str, status: str, draft: product.Texts) -> tuple[SuiteCase, product.Tested]:
        clone.check_out(commit.parent, {})
        ours = asyncio.run(product.tested(clone.root, draft, cache))
        times = merged.seconds, ours.seconds
        return SuiteCase(
            repository.name, commit.id, commit.subject, seeded, status, ours.status, ours.detail, *times
        ), ours

    if seed is not None and (seeded := seeded_break(repository, clone, sources, seed)):
        broken = {seeded.path: seeded.text}
        # Where the commit passes, any failure is the break's.
        result = terminal.test(commit.id, broken, fails_fast=merged.is_clean)
        status = "failed" if merged.is_clean and not result.is_clean else _status(result, terminal, commit)
        yield case(seeded.description, status, {**commit.after, **broken})[0]
    found, ours = case("", _status(merged, terminal, commit), commit.after)
    if found.ours == found.terminal == "passed":
        if has_code_and_tests(repository, commit):
            found = replace(
                found, fails_without=(_fails_without(terminal, commit, merged), ours.fails_without)
            )
        if ours.lines:
            found = _with_lines(found, ours.lines, terminal.lines(commit.id), commit)
    yield found


def table(cases: Sequence[SuiteCase]) -> Iterator[str]:
    running = [case for case in cases if case.terminal != "not_run"]
    ours = [case for case in running if case.ours != "not_run"]
    fixes = [case.fails_without for case in cases if case.fails_without]
    long = [case for case in ours if case.terminal_seconds > LONG_SECONDS and case.terminal == case.ours]
    compared = sum(case.lines_compared for case in cases)
    yield f"Commits: {len({case.commit for case in cases})}; drafts: {len(cases)}"
    yield f"Run by us, of those that run in a terminal: {len(ours)}/{len(running)}"
    yield f"The same result: {sum(case.ours == case.terminal for case in ours)}/{len(ours)}"
    yield f"Falsely passed: {sum(case.ours == 'passed' != case.terminal for case in cases)}"
    yield f"The same answer on failing without the change: {sum(a == b for a, b in fixes)}/{len(fixes)}"
    yield f"The same changed lines: {compared - sum(len(case.lines_differing) for case in cases)}/{compared}"
    for status in ("failed", "passed"):
        if ratios := [case.our_seconds / case.terminal_seconds for case in long if case.ours == status]:
            median = statistics.median(ratios)
            yield f"Time to `{status}`, against a long suite's: {median:.2f} (median of {len(ratios)})"


def _status(result: SuiteResult, terminal: Terminal, commit: Commit) -> str:
    if result.is_clean:
        return "passed"
    before = terminal.test(commit.parent, {})
    if before.is_clean or result.failures - before.failures or (before.has_run and not result.has_run):
        return "failed"
    return "passed" if result.has_run and result.failures else "not_run"


def _fails_without(terminal: Terminal, commit: Commit, merged: SuiteResult) -> bool:
    tests = {path: text for path, text in commit.after.items() if text and _TEST_PATH.search(path)}
    files = [*filter(_HOLDS_TESTS.search, tests)]
    if not (failures := terminal.test(commit.parent, tests, files).failures - merged.failures):
        return False
    return bool(
        failures - terminal.test(commit.parent, {}, [f for f in files if commit.before[f]] or files).failures
    )


def _with_lines(
    case: SuiteCase,
    ours: Mapping[tuple[str, int], bool],
    theirs: Mapping[str, Mapping[int, bool]],
    commit: Commit,
) -> SuiteCase:
    """Compares the lines that both report, and any line that the commit adds and only they call missed.

    Go's report has blocks, with their comments and braces, so there only the former can be compared.
    """
    compared = {(path, line) for path, line in ours if line in theirs.get(path, {})}
    for path in {path for path, _ in ours if not path.endswith(".go")}:
        old = set((commit.before[path] or "").split("\n"))
        added = (n for n, text in enumerate((commit.after[path] or "").split("\n"), 1) if text not in old)
        compared |= {(path, line) for line in added if theirs.get(path, {}).get(line) is False}
    differing = [
        f"{path}:{line}" for path, line in sorted(compared) if ours.get((path, line)) != theirs[path][line]
    ]
    return replace(case, lines_compared=len(compared), lines_differing=differing)
