"""What one run of one suite gave."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Case:
    file: str  # from the project's root; empty if the runner does not say
    name: str  # empty for the whole file, as when it cannot be loaded
    status: Status
    seconds: float = 0

    @property
    def id(self) -> str:
        separator = "::" if self.file.endswith(".py") else " > "
        return separator.join(filter(None, (self.file, self.name)))

    def renamed(self, files: Mapping[str, str]) -> "Case":
        return replace(self, file=files.get(self.file, self.file))


@dataclass(frozen=True)
class Subset:
    """Some test files, in the order in which to run them."""

    files: tuple[str, ...]
    cases: tuple[Case, ...] = ()  # a runner that can do so runs only these of their files
    stops_at_a_failure: bool = False

    def renamed(self, files: Mapping[str, str]) -> "Subset":
        cases = tuple(case.renamed(files) for case in self.cases)
        return replace(self, files=tuple(files.get(file, file) for file in self.files), cases=cases)

    def names_in(self, file: str) -> list[str]:
        """Empty for all of them."""
        names = [case.name for case in self.cases if case.file == file]
        return names if all(names) else []


@dataclass(frozen=True)
class Coverage:
    """Statements by their first lines, for each watched file that the run loaded."""

    ran: Mapping[str, set[int]] = field(default_factory=dict)
    missed: Mapping[str, set[int]] = field(default_factory=dict)
    test_files: Mapping[str, set[str]] = field(default_factory=dict)  # that ran any of them
    languages: frozenset[str] = frozenset()  # that were measured
    unmeasured: Mapping[str, str] = field(default_factory=dict)  # the reason, by file or by language


@dataclass(frozen=True)
class Reading:
    failures: tuple[str, ...] = ()
    counts: str = ""  # in the runner's words
    passed: int = 0
    failed: int = 0  # by the runner's totals, which also cover the failures that it does not name
    nothing_ran: bool = False
    stopped_early: bool = False
    cases: tuple[Case, ...] = ()  # every test, where the runner gave a report
    exit_code: int | None = 0  # None when it ran out of time
    output: str = ""
    seconds: float = 0
    coverage: Coverage = field(default_factory=Coverage)

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases}

    @property
    def is_clean(self) -> bool:
        """A pipe hides the runner's exit code."""
        return self.exit_code == 0 and not self.failures and not self.failed

    @property
    def last_words(self) -> str:
        return (self.output.strip().rpartition("\n")[2].strip(" =") or f"exit code {self.exit_code}")[:200]

    def renamed(self, files: Mapping[str, str]) -> "Reading":
        if not (files and self.cases):
            return self
        cases = tuple(case.renamed(files) for case in self.cases)
        return replace(
            self, cases=cases, failures=tuple(case.id for case in cases if case.status == "failed")
        )

    def has_passed(self, test: str) -> bool:
        return test in self.by_id and self.by_id[test].status == "passed"
