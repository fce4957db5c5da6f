"""Which of a draft's changed lines the tests ran. These calls read files."""

from collections.abc import Mapping, Sequence

from lsp_agent.core.test_results import ChangedLine
from lsp_agent.project.model import language_of_name
from lsp_agent.testing.results import Coverage
from lsp_agent.testing.statements import MEASURABLE, Statement, changed_sources
from lsp_agent.workspace.snapshot import Snapshot


def changed_lines(
    snapshot: Snapshot, watched: Mapping[str, Sequence[Statement]], runs: Sequence[Coverage]
) -> tuple[tuple[ChangedLine, ...] | None, tuple[str, ...]]:
    """The lines, or None if no source could be measured. Then the unmeasured files, each with its reason."""
    lines: list[ChangedLine] = []
    unmeasured = []
    for path in changed_sources(snapshot):
        if not path.endswith(MEASURABLE):
            unmeasured.append(f"{path}: only Python, JavaScript, TypeScript and Go can be measured")
        elif path in watched and (why := _why_unmeasured(path, runs)):
            unmeasured.append(f"{path}: {why}")
        elif path in watched:
            lines += _lines_of(path, watched[path], runs)
    return (None if unmeasured and not lines else tuple(lines)), tuple(unmeasured)


def was_loaded(path: str, runs: Sequence[Coverage]) -> bool:
    return any(run.ran.get(path) for run in runs)


def _why_unmeasured(path: str, runs: Sequence[Coverage]) -> str | None:
    language = language_of_name(path) or ""
    if was_loaded(path, runs):
        return None
    for run in runs:
        if why := run.unmeasured.get(path) or run.unmeasured.get(language):
            return why
    return None if any(language in run.languages for run in runs) else "the tests gave no coverage for it"


def _lines_of(path: str, statements: Sequence[Statement], runs: Sequence[Coverage]) -> list[ChangedLine]:
    ran = {line for run in runs for line in run.ran.get(path, ())}
    executable = ran | {line for run in runs for line in run.missed.get(path, ())}
    is_known = any(path in run.ran or path in run.missed for run in runs)  # or else it was never loaded
    has_run: dict[int, bool] = {}
    for statement in statements:
        if statement.line in executable or not is_known:
            has_run[statement.changed_line] = has_run.get(statement.changed_line) or statement.line in ran
    return [ChangedLine(path, line, has_run[line]) for line in sorted(has_run)]
