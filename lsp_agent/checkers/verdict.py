"""From what the checkers found before and after a draft to the verdict on it."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lsp_agent.checkers.pairing import pair
from lsp_agent.checkers.panel import Survey
from lsp_agent.checkers.suppression import suppressions
from lsp_agent.checkers.wire import sendable_text
from lsp_agent.core.checks import Diagnostic, Report, Verdict
from lsp_agent.core.draft import Change
from lsp_agent.core.review import Hunk
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import well_formed
from lsp_agent.workspace.diff import hunks_between
from lsp_agent.workspace.snapshot import Snapshot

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
    before, after = evidence.before.diagnostics(answered), evidence.after.diagnostics(answered)
    live = _live_targets(snapshot.with_draft({}), targets, before)
    pairing = pair(before, after, {c.path: _hunks(c.base, c.text) for c in changes}, set(live.values()))
    unmet = tuple(sorted(target for target, index in live.items() if index in pairing.kept))
    remaining = tuple(after[pairing.kept[live[target]]] for target in unmet)
    silenced = suppressions(changes, had_findings=bool(targets or pairing.gone))
    if targets:
        silenced += (f"{path}: a checker's settings were changed" for path in _foreign_settings(changes))
    gaps = [*evidence.gaps, *_unconfirmed(targets, answered)]

    verdict: Verdict = "suppressed" if silenced else "unchecked" if gaps else "verified"
    if remaining or _errors(pairing.new):
        verdict = "failing"
    return Report(
        verdict=verdict,
        judged=evidence.fingerprint,
        fixed=tuple(pairing.gone),
        unmet=unmet,
        remaining=remaining,
        new=tuple(pairing.new),
        suppressions=tuple(silenced),
        gaps=tuple(dict.fromkeys([*gaps, *evidence.notes])),
        checkers=tuple(answered),
        errors_before=_errors(before),
        errors_after=_errors(after),
    )


def _live_targets(users: Snapshot, targets: Targets, before: Sequence[Diagnostic]) -> dict[int, int]:
    """Where the targets are among today's diagnostics. Typing or an accept may have moved or mended them."""
    typed: Mapping[str, list[Hunk]] = {
        s.path: _hunks(s.text, sendable_text(users, s.path)) for s in targets.texts
    }
    every = range(len(targets.confirmed))
    return pair(targets.confirmed, before, typed, every, complete=False).kept


def _hunks(before: str | None, after: str | None) -> list[Hunk]:
    return hunks_between(well_formed(before or ""), well_formed(after or ""))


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
