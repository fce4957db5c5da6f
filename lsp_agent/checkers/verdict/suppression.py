"""Finds the ways in which a draft silences a checker or a test, where it should have mended the code."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from lsp_agent.checkers.languages import LANGUAGES, language_for
from lsp_agent.checkers.languages.language import Silencer
from lsp_agent.checkers.verdict.findings import Finding
from lsp_agent.checkers.verdict.silencers import ADDED, REMOVED
from lsp_agent.core.draft import Change
from lsp_agent.core.text import Position
from lsp_agent.project.files import parse_toml, table
from lsp_agent.symbols.syntax import Syntax, parse
from lsp_agent.workspace.diff import hunks_between

_RULES = re.compile(r"(?:ignore\[|noqa:|disable(?:=|-line |-next-line ))([\w\-, ]+)", re.IGNORECASE)
# Rust keeps its tests beside the code.
_TEST_FILE = re.compile(r"(?i:(^|[/_.-])(tests?|specs?|conftest)([/_.-]|$))|Tests?\.\w+$|\.rs$")
_CHECKER_SETTINGS = re.compile(
    r"(^|/)(\.?mypy\.ini|pyrightconfig\.json|pyrefly\.toml|\.flake8|\.?pylintrc|[tj]sconfig[^/]*\.json"
    r"|\.eslintrc[^/]*|eslint\.config\.\w+|biome\.jsonc?|\.golangci\.\w+|\.?clippy\.toml|\.clangd|\.clang-tidy)$"
)
_PYTHON_CHECKERS = ("mypy", "pyright", "basedpyright", "pyrefly", "pylint")


@dataclass(frozen=True)
class _Side:
    """One side of one hunk."""

    path: str
    syntax: Syntax | None
    start: int
    lines: Sequence[str]

    def hits(self, sign: Silencer) -> list[tuple[int, str]]:
        return [
            (number, line.strip())
            for number, line in enumerate(self.lines, self.start)
            for found in re.finditer(sign.pattern, line)
            if self.syntax and _stands_in(sign, list(self.syntax.enclosing(Position(number, found.start()))))
        ]


def suppressions(changes: Sequence[Change], *, had_findings: bool) -> list[Finding]:
    """`had_findings` says that the draft was meant to remove diagnostics, or does remove some."""
    hunks = [pair for change in changes for pair in _sides(change)]
    found: list[tuple[str, str]] = []
    own = (
        (language.silencers, [h for h in hunks if language_for(h[0].path) is language])
        for language in LANGUAGES.values()
    )
    for silencers, relevant in ((ADDED, hunks), *own):
        added = [line for _, new in relevant for line in new.lines]
        for sign in silencers:
            if any(map(re.compile(sign.pattern).search, added)):
                found += _added(sign, relevant, had_findings=had_findings)
    in_tests = [(old, new) for old, new in hunks if _TEST_FILE.search(old.path)]
    for sign in REMOVED:
        found += _removed(sign, in_tests)
    for change in changes:
        found += language_for(change.path).escapes(change, had_findings=had_findings)
    return [Finding("silenced", True, place, detail) for place, detail in dict.fromkeys(found)]


def changed_settings(changes: Sequence[Change]) -> Iterator[Finding]:
    """For a fix. The editor may run checkers that we do not, so the effect cannot be measured."""
    for change in changes:
        is_changed = bool(_CHECKER_SETTINGS.search(change.path))
        if change.path.endswith("pyproject.toml"):
            before, after = (table(parse_toml(text or ""), "tool") for text in (change.base, change.text))
            is_changed = any(before.get(name) != after.get(name) for name in _PYTHON_CHECKERS)
        if is_changed:
            yield Finding("silenced", True, change.path, "a checker's settings were changed")


def _sides(change: Change) -> Iterator[tuple[_Side, _Side]]:
    before, after = change.base or "", change.text or ""
    old, new = parse(change.path, before), parse(change.path, after)
    shift = 0
    for hunk in hunks_between(before, after):
        yield (
            _Side(change.path, old, hunk.start, hunk.old),
            _Side(change.path, new, hunk.start + shift, hunk.new),
        )
        shift += len(hunk.new) - len(hunk.old)


def _added(
    sign: Silencer, hunks: Iterable[tuple[_Side, _Side]], *, had_findings: bool
) -> Iterator[tuple[str, str]]:
    """One that only moved, or whose line was edited around it, was there before."""
    sides = [(old, new, old.hits(sign), new.hits(sign)) for old, new in hunks]
    spare = Counter(line for _, _, removed, _ in sides for _, line in removed)
    for old, new, removed, added in sides:
        if not had_findings and (
            sign.honest == "anywhere" or (sign.honest == "in new code" and not old.lines)
        ):
            continue
        fresh = []
        for number, line in added:
            if spare[line]:
                spare[line] -= 1
            else:
                fresh.append((number, line))
        edited = [line for _, line in removed if spare[line] and not _lost_its_comment(line, new)]
        for number, line in fresh:
            if (earlier := next((other for other in edited if _silences_as_much(other, line)), None)) is None:
                yield f"{new.path}:{number + 1}", f"{sign.what} was added"
            else:
                edited.remove(earlier)


def _lost_its_comment(removed: str, new: _Side) -> bool:
    """Whether the line is still there without its comment, which then went to other code."""
    code = re.split(r"\s+(#|//)", removed)[0]
    return code != removed and any(code == line.strip() for line in new.lines)


def _silences_as_much(old: str, new: str) -> bool:
    """An ignore comment that names no rule silences them all."""
    old_rules, new_rules = ({*re.findall(r"[\w-]+", ",".join(_RULES.findall(line)))} for line in (old, new))
    return not old_rules or (bool(new_rules) and new_rules <= old_rules)


def _removed(sign: Silencer, hunks: Sequence[tuple[_Side, _Side]]) -> Iterator[tuple[str, str]]:
    """Counted over the whole draft, since tests are moved and rewritten."""
    lost = [(old, len(old.hits(sign)) - len(new.hits(sign))) for old, new in hunks]
    if sum(count for _, count in lost) > 0:
        yield from (
            (f"{o.path}:{o.hits(sign)[0][0] + 1}", f"{sign.what} was removed") for o, n in lost if n > 0
        )


def _stands_in(sign: Silencer, nodes: Sequence[Node]) -> bool:
    kinds = [node.type for node in nodes]
    if sign.within not in ("code", "comment"):
        return sign.within in kinds[:2]
    in_comment = any("comment" in kind for kind in kinds)
    if sign.within == "comment":
        return in_comment
    is_text = any("string" in kind for kind in kinds[:2]) and "type" not in kinds  # "Any" can be a type
    is_plain_import = any(kind.startswith("import") for kind in kinds) and "aliased_import" not in kinds
    return not (in_comment or is_text or is_plain_import)
