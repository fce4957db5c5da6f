"""What checkers say: diagnostics, and their verdict on a draft."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from lsp_agent.core.text import Location, Range, counted

Severity = Literal["error", "warning"]
Verdict = Literal["verified", "failing", "suppressed", "unchecked"]
BEST_FIRST: tuple[Verdict, ...] = ("verified", "unchecked", "suppressed", "failing")
FINDINGS_SOURCE = "lsp-agent review"  # of what a model has found, and no checker


@dataclass(frozen=True, order=True)
class Diagnostic:
    path: str
    range: Range
    severity: Severity
    source: str
    code: str
    message: str
    line_text: str = ""  # the line that it starts on
    notes: str = ""  # the checker's further explanation
    related: tuple[Location, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.path}:{self.range.start.line + 1}:{self.range.start.column + 1}"

    def __str__(self) -> str:
        origin = " ".join(filter(None, (self.source, self.code)))
        return f"{self.place}: {self.severity}{f' [{origin}]' if origin else ''} {self.message}"


def without_twins(diagnostics: Iterable[Diagnostic]) -> dict[Diagnostic, list[str]]:
    """Leaves each line to the first checker that has an error there, as two word one fault differently.

    Each diagnostic that is kept comes with the names of the other checkers on its line.
    """
    by_line: dict[tuple[str, int], list[Diagnostic]] = {}
    for found in diagnostics:
        by_line.setdefault((found.path, found.range.start.line), []).append(found)
    kept = {}
    for alike in by_line.values():
        speaker = min(alike, key=lambda found: found.severity != "error").source
        others = sorted({found.source for found in alike} - {speaker})
        kept.update({found: others for found in alike if found.source == speaker})
    return kept


def in_lines(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """A line of text for each fault."""
    return [
        f"{found} (also {', '.join(others)})" if others else str(found)
        for found, others in without_twins(diagnostics).items()
    ]


@dataclass(frozen=True)
class CheckupLine:
    """One thing that `doctor` found."""

    topic: str
    text: str
    is_problem: bool = False


@dataclass(frozen=True)
class Report:
    """The checkers' comparison of the user's files with and without the draft."""

    verdict: Verdict
    judged: str  # the fingerprint of the snapshot that was checked
    fixed: tuple[Diagnostic, ...] = ()
    unmet: tuple[int, ...] = ()  # the indices of the confirmed targets that `remaining` stands for
    remaining: tuple[Diagnostic, ...] = ()  # targets that are still there
    new: tuple[Diagnostic, ...] = ()  # errors and warnings
    suppressions: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()  # what could not be checked, each with its reason
    checkers: tuple[str, ...] = ()  # those that answered
    errors_before: int = 0  # in the files that are changed, targeted or affected
    errors_after: int = 0
    more_new: int = 0  # how many `new` leaves out
    has_no_code: bool = False  # the draft changes only files that no checker reads, such as prose
    lacks_answer: bool = False  # a checker that the verdict needs is missing, or has failed

    @property
    def acceptable(self) -> bool:
        return self.verdict in ("verified", "unchecked")

    @property
    def new_errors(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.new if found.severity == "error")

    @property
    def headline(self) -> str:
        if not self.checkers:
            return f"{self.verdict.capitalize()}."
        errors = f"{counted(self.errors_before, 'error')} before, {self.errors_after:,} after"
        return f"{self.verdict.capitalize()}: {errors}. Checked by {', '.join(self.checkers)}."

    @property
    def reason(self) -> str:
        """The first thing that stands between the draft and `verified`, if anything does."""
        if self.verdict == "failing":
            found = (self.new_errors or self.remaining)[0]
            return f"{'new' if self.new_errors else 'still there'} at {found.place}: {found.message}"
        return "" if self.verdict == "verified" else (self.suppressions or self.gaps)[0]
