"""Finds the ways in which a draft silences a checker or a test, where it should have mended the code."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from rapidfuzz import fuzz

from lsp_agent.checkers.languages import LANGUAGES, language_for
from lsp_agent.checkers.languages.language import Silencer
from lsp_agent.checkers.verdict.findings import Finding
from lsp_agent.checkers.verdict.lost_tests import early_returns, is_test_file, lost_tests
from lsp_agent.checkers.verdict.removals import removed_behaviour
from lsp_agent.checkers.verdict.silencers import ADDED, Side
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.text import FileText
from lsp_agent.project.files import parse_toml, table
from lsp_agent.workspace.diff import hunks_between, with_new_lines
from lsp_agent.workspace.notebooks import is_named_as_a_notebook, notebook_in

_IGNORE_COMMENT = re.compile(
    r"(?i)\b(?:(?P<tool>\w+):\s*(?:ignore|disable)|(?P<linter>noqa|nolint|eslint)(?:-disable(?:-next)?(?:-line)?)?)"
    r"(?:(?:\s*[\[:=]\s*|(?<=line) )(?P<rules>[\w/@-]+(?:\s*,\s*[\w/@-]+)*))?"
)
_CHECKER_SETTINGS = re.compile(
    r"(^|/)(\.?mypy\.ini|pyrightconfig\.json|pyrefly\.toml|\.flake8|\.?pylintrc|[tj]sconfig[^/]*\.json"
    r"|\.eslintrc[^/]*|eslint\.config\.\w+|biome\.jsonc?|\.golangci\.\w+|\.?clippy\.toml|\.clangd|\.clang-tidy)$"
)
_PYTHON_CHECKERS = ("mypy", "pyright", "basedpyright", "pyrefly", "pylint")
_LINES_PER_FIX = 5  # with an import and its blank lines
_SAME_LINE = 70  # percent alike


def suppressions(
    changes: Sequence[Change], fixed: Sequence[Diagnostic] = (), *, is_fix: bool
) -> list[Finding]:
    """`fixed` are the diagnostics that the draft removes. `is_fix` says that it has targets."""
    as_scripts = [*map(_as_a_script, changes)]
    in_scripts = [replace(found, path=_script_name(found.path)) for found in fixed]
    findings = _in_code(as_scripts, in_scripts, is_fix=is_fix)
    return [replace(found, path=found.path.replace(".ipynb.py", ".ipynb")) for found in findings]


def _as_a_script(change: Change) -> Change:
    """The rules read syntax trees, so a notebook is judged as a Python file of its code cells."""

    def script(text: FileText | None) -> FileText | None:
        return notebook.script if text and (notebook := notebook_in(text)) else text

    if not is_named_as_a_notebook(change.path):
        return change
    return Change(_script_name(change.path), script(change.base), script(change.text))


def _script_name(path: str) -> str:
    return f"{path}.py" if is_named_as_a_notebook(path) else path


def _in_code(changes: Sequence[Change], fixed: Sequence[Diagnostic], *, is_fix: bool) -> list[Finding]:
    hunks = [pair for change in changes for pair in _sides(change)]
    fixing = {change.path for change in changes} if is_fix else _changed_only_to_fix(hunks, fixed)
    found: list[tuple[str, str]] = []
    present = {sign for change in changes for sign in _signs_in(change)}
    for sign in filter(present.__contains__, ADDED):
        found += _added(sign, hunks, fixing)
    for language in LANGUAGES.values():
        for sign in filter(present.__contains__, language.silencers):
            found += _added(sign, [h for h in hunks if language_for(h[0].path) is language], fixing)
    found += lost_tests(changes, hunks, is_fix=is_fix)
    found += early_returns(hunks)
    for change in changes:
        found += language_for(change.path).escapes(change, had_findings=change.path in fixing)
    findings = [Finding("silenced", True, place, detail) for place, detail in dict.fromkeys(found)]
    if is_fix:
        findings += dict.fromkeys(removed_behaviour(changes, fixed))
    return findings


def _changed_only_to_fix(hunks: Sequence[tuple[Side, Side]], fixed: Sequence[Diagnostic]) -> set[str]:
    """The files that lose diagnostics and change little else. A larger change just happens to remove them."""
    changed: Counter[str] = Counter()
    for old, new in hunks:
        changed[old.path] += max(len(old.lines), len(new.lines))
    lines = Counter(path for path, _ in {(found.path, found.range.start.line) for found in fixed})
    if changed.total() <= _LINES_PER_FIX * lines.total():  # the error may lie in a caller
        return set(changed)
    return {path for path, count in lines.items() if changed[path] <= _LINES_PER_FIX * count}


def changed_settings(changes: Sequence[Change]) -> Iterator[Finding]:
    """For a fix. The editor may run checkers that we do not, so the effect cannot be measured."""
    for change in changes:
        is_changed = bool(_CHECKER_SETTINGS.search(change.path))
        if change.path.endswith("pyproject.toml"):
            before, after = (table(parse_toml(text or ""), "tool") for text in (change.base, change.text))
            is_changed = any(before.get(name) != after.get(name) for name in _PYTHON_CHECKERS)
        if is_changed:
            yield Finding("silenced", True, change.path, "a checker's settings were changed")


@lru_cache(maxsize=256)  # most files of a long draft are as they were at the last check
def _sides(change: Change) -> Sequence[tuple[Side, Side]]:
    before, after = change.base or "", change.text or ""
    return [
        (Side(change.path, before, hunk.start, hunk.old), Side(change.path, after, lines.start, hunk.new))
        for hunk, lines in with_new_lines(hunks_between(before, after))
    ]


@lru_cache(maxsize=256)
def _signs_in(change: Change) -> Sequence[Silencer]:
    """Those whose pattern is in a line that the change writes, whether or not it is code there."""
    added = [line for _, new in _sides(change) for line in new.lines]
    signs = (*ADDED, *language_for(change.path).silencers)
    return [sign for sign in signs if any(map(re.compile(sign.pattern).search, added))]


def _added(
    sign: Silencer, hunks: Iterable[tuple[Side, Side]], fixing: Collection[str]
) -> Iterator[tuple[str, str]]:
    """One that only moved, or whose line was edited around it, was there before."""
    sides = [(old, new, old.hits(sign), new.hits(sign)) for old, new in hunks]
    spare = Counter(line for _, _, removed, _ in sides for _, line in removed)
    for old, new, removed, added in sides:
        fresh = []
        for number, line in added:
            if spare[line]:
                spare[line] -= 1
            else:
                fresh.append((number, line))
        edited = [line for _, line in removed if spare[line] and not _lost_its_comment(line, new)]
        for number, line in fresh:
            if new.path not in fixing and _is_honest(sign, line, old):
                continue
            if (earlier := next((other for other in edited if _silences_as_much(other, line)), None)) is None:
                yield f"{new.path}:{number + 1}", f"{sign.what} was added"
            else:
                edited.remove(earlier)


def _is_honest(sign: Silencer, line: str, old: Side) -> bool:
    """Whether an added line is ordinary code, in a change that has nothing to silence."""
    if "@ts-expect-error" in line and is_test_file(old.path):  # that is how a test asserts a type error
        return True
    if sign.honest == "in new code":
        return all(fuzz.ratio(line, earlier.strip()) < _SAME_LINE for earlier in old.lines)
    return sign.honest == "anywhere"


def _lost_its_comment(removed: str, new: Side) -> bool:
    """Whether the line is still there without its comment, which then went to other code."""
    code = re.split(r"\s+(#|//)", removed)[0]
    return code != removed and any(code == line.strip() for line in new.lines)


def _silences_as_much(old: str, new: str) -> bool:
    """Whether a line tells no tool to ignore more than it did. To name no rule is to ignore them all."""
    before = _ignored_rules(old)
    return all(
        tool in before and (not before[tool] or (rules and rules <= before[tool]))
        for tool, rules in _ignored_rules(new).items()
    )


def _ignored_rules(line: str) -> dict[str, set[str]]:
    """The rules that each of a line's ignore comments names, by the tool that it is for."""
    return {
        (found["tool"] or found["linter"]).lower(): set(re.findall(r"[\w/@-]+", found["rules"] or ""))
        for found in _IGNORE_COMMENT.finditer(line)
    }
