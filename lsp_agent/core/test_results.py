"""The result of running the project's tests on a draft, and what it shows of the change itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lsp_agent.core.text import counted

TestStatus = Literal["passed", "failed", "running", "not_run"]


@dataclass(frozen=True)
class ChangedLine:
    """The first changed line of a statement outside the tests."""

    path: str
    line: int  # from 1, in the drafted file
    has_run: bool


@dataclass(frozen=True)
class NewTest:
    name: str
    without_draft: Literal["failed", "passed"]


@dataclass(frozen=True)
class TestRun:
    status: TestStatus = "not_run"
    detail: str = ""  # the runner's own count, or why there is no result
    command: str = ""
    judged: str = ""  # the fingerprint of the snapshot that they ran on
    failures: tuple[str, ...] = ()  # new or targeted
    old_failures: tuple[str, ...] = ()  # these fail without the draft too, and do not count
    output: str = ""  # trimmed, and kept only of a run that did not pass
    flaky: tuple[str, ...] = ()  # these failed, and passed when they were tried again
    cause: str = ""  # of the failures that are not the draft's, with the remedy
    is_excused: bool = False  # nobody set the command, and it gives no result without the draft either
    changed_lines: tuple[ChangedLine, ...] | None = None  # None where nothing could be measured
    unmeasured: tuple[str, ...] = ()  # each changed source file that was not measured, with the reason
    new_tests: tuple[NewTest, ...] = ()
    lacks_dependencies: bool = False  # it failed while those that the draft asks for were not installed

    @property
    def allows_applying(self) -> bool:
        return self.status in ("passed", "not_run")

    @property
    def headline(self) -> str:
        facts = [self.detail]
        if self.flaky:
            facts.append(counted(len(self.flaky), "flaky test"))
        if self.old_failures:
            facts.append(f"{counted(len(self.old_failures), 'test')} failed without the edit too")
        if self.cause not in self.detail:
            facts.append(self.cause)
        if self.lacks_dependencies:
            facts.append("the edit's dependencies are not installed, which may be the cause")
        said = "; ".join(filter(None, facts))
        command = f" ({self.command})" if self.command else ""
        outcome = f"Tests {self.status.replace('_', ' ')}{command}"
        return f"{outcome}: {said}." if said else f"{outcome}."

    @property
    def missed_lines(self) -> list[ChangedLine]:
        return [line for line in self.changed_lines or () if not line.has_run]

    @property
    def evidence(self) -> list[str]:
        """Sentences on whether the change itself was tested."""
        return [*self._evidence()]

    def _evidence(self) -> Iterator[str]:
        if self.changed_lines:
            yield f"{lines_in_brief(self.changed_lines).capitalize()}."
        for outcome, singular, plural in (("failed", "fails", "fail"), ("passed", "passes", "pass")):
            count = sum(test.without_draft == outcome for test in self.new_tests)
            if count:
                yield f"{counted(count, 'new test')} {singular if count == 1 else plural} without the change."


def lines_in_brief(lines: tuple[ChangedLine, ...]) -> str:
    """Such as "tests ran 3 of 4 changed lines"."""
    ran = sum(line.has_run for line in lines)
    if not ran:
        return "no test ran the changed lines" if len(lines) > 1 else "no test ran the changed line"
    return f"tests ran {ran:,} of {counted(len(lines), 'changed line')}"
