"""How a task ended: as a report for people, as JSON, and as an exit code."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lsp_agent.cli.terminal import Terminal
from lsp_agent.core import json_names
from lsp_agent.core.billing import Bill
from lsp_agent.core.checks import Diagnostic, in_lines
from lsp_agent.core.commands import ADD_TEST
from lsp_agent.core.events import Finished
from lsp_agent.core.messages import Json
from lsp_agent.core.review import FileReview, Review
from lsp_agent.core.test_results import TestRun, lines_in_brief
from lsp_agent.core.text import well_formed
from lsp_agent.guidance.plans import FOLDER as PLANS

_MAX_LISTED = 30
_MAX_FIXED = 5  # they call for nothing, and would push the verdict off the screen
_COLOURS = {"verified": "green", "unchecked": "yellow", "suppressed": "red", "failing": "red"}
_COLOURS |= {"passed": "green", "failed": "red"}


def exit_code(result: Finished, *, is_fix: bool) -> int:
    if result.misconfigured:
        return 2
    finished = result.state in ("needs_review", "applied", "answered")
    is_good = result.verdict == "verified" or (result.verdict == "unchecked" and not is_fix)
    nothing_to_judge = result.verdict is None and not result.review.files
    left_over = result.unfixed or any(hunk.conflict for hunk in result.review.hunks)
    is_tested = result.review.tests.allows_applying
    return 0 if finished and (is_good or nothing_to_judge) and is_tested and not left_over else 1


def as_json(result: Finished) -> Json:
    report, tests = result.report, result.review.tests
    return {
        "session": result.session,
        "state": result.state,
        "verdict": result.verdict,
        "tests": tests.status,
        "test_run": _test_run_json(tests),
        "summary": well_formed(result.summary),
        "diff": result.diff,
        "cost": result.bill.cost,
        "requests": requests_json(result.bill),
        "fixed": _diagnostics_json(report.fixed if report else ()),
        "remaining": _diagnostics_json(_remaining(result)),
        "new": _diagnostics_json(report.new if report else ()),
        "more_new": report.more_new if report else 0,
        "suppressions": report.suppressions if report else (),
        "not_checked": report.gaps if report else (),
    }


def _test_run_json(tests: TestRun) -> Json:
    fields: Json = json_names.as_json(tests)
    public = {name: value for name, value in fields.items() if name not in ("status", "judged", "is_excused")}
    if tests.changed_lines is not None:
        missed = [{"path": line.path, "line": line.line} for line in tests.missed_lines]
        public["changed_lines"] = {"run": len(tests.changed_lines) - len(missed), "not_run": missed}
    return public


def requests_json(bill: Bill) -> list[Json]:
    return [
        json_names.as_json(charge) | {"delegated": n >= len(bill.charges)}
        for n, charge in enumerate(bill.all)
    ]


def print_report(result: Finished, terminal: Terminal, *, with_summary: bool) -> None:
    if with_summary and result.summary:
        terminal.say(result.summary)
    for file in result.review.files:
        terminal.say(f"  {_on_one_line(_described(file))}")
    is_prose = _is_only_prose(result)
    if (report := result.report) and not is_prose:
        terminal.say(report.headline, f"bold {_COLOURS[report.verdict]}")
    if result.review.files and not (is_prose and result.review.tests.status == "not_run"):
        terminal.say(result.review.tests.headline, _COLOURS.get(result.review.tests.status, "dim"))
        if evidence := result.review.tests.evidence:
            terminal.say(" ".join(evidence), "yellow" if result.review.tests.missed_lines else "green")
    for title, lines in _sections(result):
        most = _MAX_FIXED if title == "fixed" else _MAX_LISTED
        for line in lines[:most]:
            terminal.say(f"  {title}: {_on_one_line(line)}")
        if len(lines) > most:
            terminal.say(f"  {title}: {len(lines) - most:,} more, which --json lists")
    if result.review.tests.missed_lines and result.state == "needs_review" and result.bill.all:
        terminal.say(f"To have them tested: lsp-agent run --resume {result.session} {ADD_TEST}", "dim")
    if result.state == "needs_input":
        terminal.say(f'Answer with: lsp-agent run --resume {result.session} "YOUR ANSWER"')
    if result.bill.all or result.state != "answered":  # one that had nothing to do is not kept
        terminal.say(f"{result.bill}. Session {result.session}, {result.state.replace('_', ' ')}.", "dim")


def _on_one_line(text: object) -> str:
    """A file's name may hold a line break. In a CI log, what follows one could be read as a command."""
    return str(text).replace("\n", "\\n")


def next_step(result: Finished) -> str:
    """How to have the diff written. Running the command again would pay for it again."""
    resume = f"lsp-agent run --resume {result.session}"
    if all(file.path.startswith(f"{PLANS}/") for file in result.review.files):
        return f"To carry it out: {resume} /approve"
    if not result.bill.all:
        return "Use --apply, or give the diff to `git apply`."
    is_good = result.report and result.report.acceptable and result.review.tests.allows_applying
    if result.state == "needs_review" and is_good:
        return f"To write it: {resume} --apply"
    return f"To go on: {resume}"


def leaves_folder(result: Finished, folder: Path) -> bool:
    """Whether `git apply` in a folder of the project would silently pass over part of the diff."""
    files = (
        result.root / path for file in result.review.files for path in (file.path, file.moved_from) if path
    )
    return folder.is_relative_to(result.root) and not all(file.is_relative_to(folder) for file in files)


def _is_only_prose(result: Finished) -> bool:
    """No checker has anything to say of it, so a verdict would only alarm."""
    return bool(result.report and result.verdict == "unchecked" and result.report.has_no_code)


def _sections(result: Finished) -> Iterator[tuple[str, Sequence[object]]]:
    report = result.report
    yield "fixed", in_lines(report.fixed) if report else ()
    yield "still there", in_lines(_remaining(result))
    if report:
        yield "new", in_lines(report.new)
        yield "silenced", report.suppressions
        yield "not checked", () if _is_only_prose(result) else report.gaps
    tests = result.review.tests
    yield "failing test", tests.failures
    yield "flaky test", tests.flaky
    yield "hunk", [*_tested_hunks(result.review)]
    yield "not run", [*_missed_lines(result.review)]
    yield "not measured", tests.unmeasured
    yield "new test", [f"{test.name} {test.without_draft} without the change" for test in tests.new_tests]


def _tested_hunks(review: Review) -> Iterator[str]:
    for file in review.files:
        for hunk in file.hunks:
            if lines := review.tested_lines(file, hunk):
                yield f"{file.path}:{file.new_lines(hunk).start + 1}: {lines_in_brief(lines)}"


def _missed_lines(review: Review) -> Iterator[str]:
    for file in review.files:
        for hunk in file.hunks:
            start = file.new_lines(hunk).start + 1
            missed = (each.line for each in review.tested_lines(file, hunk) if not each.has_run)
            yield from (f"{file.path}:{line}: {hunk.hunk.new[line - start].strip()[:100]}" for line in missed)


def _remaining(result: Finished) -> Sequence[Diagnostic]:
    return result.unfixed or (result.report.remaining if result.report else ())


def _described(file: FileReview) -> str:
    if any(hunk.conflict for hunk in file.hunks):
        return f"conflict in {file.path}: it changed meanwhile, and those hunks are not in the diff"
    if file.action == "rename":
        return f"rename {file.moved_from} to {file.path}"
    hunks = [each.in_cells or each.hunk for each in file.hunks]
    added = sum(len(hunk.new) for hunk in hunks)
    removed = sum(len(hunk.old) for hunk in hunks)
    return f"{file.action} {file.path} (+{added} -{removed})"


def _diagnostics_json(diagnostics: Sequence[Diagnostic]) -> list[Json]:
    return [
        {
            "path": found.path,
            "line": found.range.start.line + 1,
            "column": found.range.start.column + 1,
            "severity": found.severity,
            "source": found.source,
            "code": found.code,
            "message": found.message,
        }
        for found in diagnostics
    ]
