"""From what the checkers found before and after a draft to the verdict on it."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lsp_agent.checkers.dependents import UNRESOLVED_IMPORT
from lsp_agent.checkers.pairing import pair
from lsp_agent.checkers.panel import Survey
from lsp_agent.checkers.suppression import suppressions
from lsp_agent.checkers.wire import sendable_text
from lsp_agent.core.checks import Diagnostic, Report, Verdict
from lsp_agent.core.draft import Change
from lsp_agent.core.review import Hunk
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import split_lines, well_formed
from lsp_agent.symbols.outline import definitions
from lsp_agent.workspace.diff import hunks_between
from lsp_agent.workspace.snapshot import Snapshot

MAX_REPORTED = 200  # a report is logged at every step, and one edit can break a whole project
# Settings of checkers that the editor may run though we do not, so that their effect cannot be measured.
_FOREIGN_SETTINGS = re.compile(
    r"(^|/)(\.?mypy\.ini|pyrightconfig\.json|\.flake8|\.?pylintrc|[tj]sconfig[^/]*\.json|\.eslintrc[^/]*"
    r"|eslint\.config\.\w+|biome\.jsonc?|\.golangci\.\w+|\.?clippy\.toml|\.clangd|\.clang-tidy)$"
)
_FOREIGN_TOOLS = ("mypy", "pyright", "basedpyright", "pyrefly", "pylint")


@dataclass(frozen=True)
class Evidence:
    fingerprint: str  # taken first, so that a change during the check makes the verdict stale
    before: Survey
    after: Survey
    gaps: Sequence[str]  # any of these rules out `verified`
    notes: Sequence[str]  # these do not


def judge(snapshot: Snapshot, targets: Targets, evidence: Evidence) -> Report:
    changes = snapshot.changed()
    answered = sorted(evidence.before.found.keys() & evidence.after.found.keys())
    paths = {change.path for change in changes} | {found.path for found in targets.confirmed}
    before, after = _where_it_matters(evidence, answered, paths)
    live = _live_targets(snapshot.with_draft({}), targets, before)
    hunks = {change.path: _hunks(change.base, change.text) for change in changes}
    pairing = pair(before, after, hunks, set(live.values()), renamed=_renamed(changes) if after else ())
    unmet = tuple(sorted(target for target, index in live.items() if index in pairing.kept))
    remaining = tuple(after[pairing.kept[live[target]]] for target in unmet)
    silenced = suppressions(changes, had_findings=bool(targets or pairing.gone))
    if targets:
        silenced += (f"{path}: a checker's settings were changed" for path in _foreign_settings(changes))
    # A package that is not installed is no fault of one more file that imports it.
    missing = {
        d.message for name in answered for d in evidence.before.found[name] if d.code in UNRESOLVED_IMPORT
    }
    new = [found for found in pairing.new if found.message not in missing]
    gaps = [*evidence.gaps, *_unconfirmed(targets, answered), *_out_of_sight(snapshot, changes)]
    gaps += (
        f"{found.place}: {found.message}, as elsewhere" for found in pairing.new if found.message in missing
    )

    verdict: Verdict = "suppressed" if silenced else "unchecked" if gaps else "verified"
    if remaining or _errors(new):
        verdict = "failing"
    return Report(
        verdict=verdict,
        judged=evidence.fingerprint,
        fixed=tuple(pairing.gone[: max(MAX_REPORTED, len(targets.confirmed))]),
        unmet=unmet,
        remaining=remaining,
        new=tuple(sorted(sorted(new, key=lambda found: found.severity != "error")[:MAX_REPORTED])),
        more_new=max(0, len(new) - MAX_REPORTED),
        suppressions=tuple(silenced),
        gaps=tuple(dict.fromkeys([*gaps[:MAX_REPORTED], *evidence.notes])),
        checkers=tuple(answered),
        errors_before=_errors(before),
        errors_after=_errors(after),
    )


def _where_it_matters(
    evidence: Evidence, checkers: Sequence[str], paths: Collection[str]
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """The diagnostics before and after, in these files and in those where they differ."""
    old, new = evidence.before.by_file(checkers), evidence.after.by_file(checkers)
    files = [path for path in {*old, *new} if path in paths or old.get(path) != new.get(path)]
    before, after = (sorted(found for path in files for found in side.get(path, ())) for side in (old, new))
    return before, after


def _live_targets(users: Snapshot, targets: Targets, before: Sequence[Diagnostic]) -> dict[int, int]:
    """Where the targets are among today's diagnostics. Typing or an accept may have moved or mended them."""
    typed: Mapping[str, list[Hunk]] = {
        s.path: _hunks(s.text, sendable_text(users, s.path)) for s in targets.texts
    }
    every = range(len(targets.confirmed))
    return pair(targets.confirmed, before, typed, every, complete=False).kept if every else {}


def _hunks(before: str | None, after: str | None) -> list[Hunk]:
    return hunks_between(well_formed(before or ""), well_formed(after or ""))


def _renamed(changes: Sequence[Change]) -> set[str]:
    """The names of the definitions and modules that only one side of the draft has."""

    def names(path: str, text: str | None) -> set[str]:
        return (
            set() if text is None else {*re.findall(r"\w+", path), *(d.name for d in definitions(path, text))}
        )

    before = {name for change in changes for name in names(change.path, change.base)}
    return before ^ {name for change in changes for name in names(change.path, change.text)}


def _out_of_sight(snapshot: Snapshot, changes: Sequence[Change]) -> Iterator[str]:
    for path in snapshot.draft:
        if snapshot.merged(path).conflicts:
            yield f"{path}: part of the edit conflicts with your changes, and is left out"
    for change in changes:
        stub = f"{change.path}i"
        has_stub = (
            change.path.endswith(".py") and stub not in snapshot.draft and sendable_text(snapshot, stub)
        )
        if has_stub and _signatures(change.path, change.base) - _signatures(change.path, change.text):
            yield f"{change.path}: its signatures changed, but its users are checked against {stub}"


def _signatures(path: str, text: str | None) -> set[str]:
    lines = split_lines(text or "")
    return {"".join(lines[d.header.start : d.header.stop]) for d in definitions(path, text or "")}


def _errors(diagnostics: Sequence[Diagnostic]) -> int:
    return sum(found.severity == "error" for found in diagnostics)


def _unconfirmed(targets: Targets, answered: Sequence[str]) -> Iterator[str]:
    for found in targets.foreign:
        yield f"{found.place}: no checker here reports this {found.source or 'editor'} diagnostic"
    for source in sorted({found.source for found in targets.confirmed} - set(answered)):
        yield f"{source} reported a target, and could not confirm that it is gone"


def _foreign_settings(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        in_pyproject = change.path.endswith("pyproject.toml") and _tools(change.base) != _tools(change.text)
        if in_pyproject or _FOREIGN_SETTINGS.search(change.path):
            yield change.path


def _tools(pyproject: str | None) -> list[object]:
    try:
        tools = tomllib.loads(pyproject or "").get("tool")
    except tomllib.TOMLDecodeError:
        tools = None
    return [tools.get(name) if isinstance(tools, dict) else None for name in _FOREIGN_TOOLS]
