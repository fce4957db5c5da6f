"""Judges one draft: runs what it can affect, gathers the findings, and writes the report."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from lsp_agent.checkers.languages import language_for
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.plan import Plan
from lsp_agent.checkers.pool import CheckerPool
from lsp_agent.checkers.runs import Runner, Runs
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.verdict.coverage import Coverage, CoverageCheck
from lsp_agent.checkers.verdict.differences import Differences, differences
from lsp_agent.checkers.verdict.findings import Finding, verdict_of
from lsp_agent.checkers.verdict.suppression import changed_settings, suppressions
from lsp_agent.core.checks import Diagnostic, Report, without_twins
from lsp_agent.core.draft import Change
from lsp_agent.core.tasks import Targets
from lsp_agent.project.dependencies import Uninstalled
from lsp_agent.project.files import folder_of
from lsp_agent.project.model import is_within
from lsp_agent.workspace.snapshot import Snapshot

MAX_REPORTED = 200  # a report is logged at every step, and one edit can break a whole project


@dataclass(frozen=True)
class Case:
    """A draft, with all that is known of it before any checker runs."""

    snapshot: Snapshot
    fingerprint: str  # taken first, so that a change during the check makes the verdict stale
    changes: Sequence[Change]
    targets: Targets
    selection: Selection
    plan: Plan
    uninstalled: Sequence[Uninstalled]

    @property
    def paths(self) -> set[str]:
        return {change.path for change in self.changes} | {found.path for found in self.targets.confirmed}


@dataclass(frozen=True)
class Judgement:
    runs: Runs
    differences: Differences
    new: Sequence[Diagnostic]
    findings: Sequence[Finding]
    further_checkers: Sequence[str] = ()


async def judge(pool: CheckerPool, case: Case) -> Judgement:
    runner = Runner(pool, case.selection, case.snapshot)
    runs = await runner.compare(
        case.plan.jobs, case.paths, {found.source for found in case.targets.confirmed}
    )
    judgement = await asyncio.to_thread(_by_the_diagnostics, case, runs)
    # Looking further would take time, and change nothing.
    if verdict_of(judgement.findings) == "failing" or not case.changes:
        return judgement

    findings = [*judgement.findings]
    for run in runs.answered:
        if run.checker.spec.role == "types" and not await pool.is_faithful(
            run.checker, case.snapshot, run.job.request
        ):
            detail = (
                f"the draft must be checked in a copy of the project, where {run.checker.label} "
                "gives different results"
            )
            findings.append(Finding("no_answer", True, "", detail))
    coverage = Coverage()
    if not any(each.kind == "no_answer" and each.blocks for each in findings):
        check = CoverageCheck(pool, case.selection, case.snapshot, case.changes, runs)
        coverage = await check.run(case.plan, {found.path for found in case.targets.confirmed})
    more, excuses = await asyncio.to_thread(_excused, case, runs, coverage.new)
    findings += (*_errors(more), *excuses, *coverage.findings)
    return replace(
        judgement, new=[*judgement.new, *more], findings=findings, further_checkers=sorted(coverage.checkers)
    )


def report_of(case: Case, judgement: Judgement) -> Report:
    findings, new, found = judgement.findings, judgement.new, judgement.differences
    gaps = [each for each in findings if each.kind not in ("new_error", "target_remains", "silenced")]
    gaps.sort(key=lambda each: (not each.blocks, each.kind in ("left_out", "not_code")))
    return Report(
        verdict=verdict_of(findings),
        judged=case.fingerprint,
        fixed=tuple(found.fixed[: max(MAX_REPORTED, len(case.targets.confirmed))]),
        unmet=found.unmet,
        remaining=found.remaining,
        new=tuple(sorted(sorted(new, key=lambda each: each.severity != "error")[:MAX_REPORTED])),
        more_new=max(0, len(new) - MAX_REPORTED),
        suppressions=tuple(str(each) for each in findings if each.kind == "silenced"),
        gaps=tuple(dict.fromkeys(map(str, gaps)))[:MAX_REPORTED],
        checkers=tuple(sorted({*judgement.runs.names, *judgement.further_checkers})),
        errors_before=_count_errors(found.before),
        errors_after=_count_errors([*found.after, *new]),
        has_no_code=bool(gaps)
        and all(each.kind == "not_code" for each in gaps)
        and {each.path for each in gaps} == {change.path for change in case.changes},
        lacks_answer=any(each.kind == "no_answer" and each.blocks for each in gaps),
    )


def _count_errors(diagnostics: Iterable[Diagnostic]) -> int:
    return len(without_twins(each for each in diagnostics if each.severity == "error"))


def _by_the_diagnostics(case: Case, runs: Runs) -> Judgement:
    found = differences(case.snapshot, case.changes, case.targets, runs.before(), runs.after())
    new, excuses = _excused(case, runs, found.new)
    findings = [
        *_errors(new),
        *(Finding("target_remains", True, each.place, each.message) for each in found.remaining),
        *suppressions(case.changes, [*found.fixed, *case.targets.unconfirmed], is_fix=bool(case.targets)),
        *(changed_settings(case.changes) if case.targets else ()),
        *_not_installed(case),
        *_no_answers(case, runs),
        *_uncovered(runs, new),
        *_unparsed_settings(case),
        *(Finding("no_answer", False, "", each) for each in case.selection.linters_not_run(case.paths)),
        *_unconfirmed(case.targets, runs.names),
        *_out_of_sight(case, runs),
        *excuses,
    ]
    return Judgement(runs, found, new, findings)


def _errors(diagnostics: Sequence[Diagnostic]) -> Iterator[Finding]:
    for found in diagnostics:
        if found.severity == "error":
            yield Finding("new_error", True, found.place, found.message)


def _excused(case: Case, runs: Runs, new: Sequence[Diagnostic]) -> tuple[list[Diagnostic], list[Finding]]:
    """Takes out the errors that may only be for want of a package, and gives a finding for each."""
    if not new:
        return [], []
    missing_before = {language_for(each.path).unresolved_module(each) for each in runs.before()}
    modules = [module for each in case.uninstalled if each.wanted for module in each.modules]
    imports_one = re.compile(
        rf"""(?m)(?:\bfrom|\bimport|\brequire\()\s*["']?(?:{"|".join(map(re.escape, modules))})\b"""
    )
    linters = {run.checker.name for run in runs.runs if run.checker.spec.role == "lint"}
    defaults = {run.checker.name for run in runs.runs} - {
        r.checker.name for r in runs.runs if r.checker.check.source
    }
    kept, findings = [], []
    for found in new:
        language = language_for(found.path)
        module = language.unresolved_module(found)
        if module and not module.startswith(".") and module in missing_before:
            detail = f"{found.message} (this import also fails without the edit)"
            findings.append(Finding("not_installed", True, found.place, detail))
        elif found.source in defaults and language.may_resolve_at_run_time(case.snapshot, found):
            kept.append(replace(found, severity="warning"))  # the lines that use it are blind spots
        elif (
            modules
            and found.source not in linters
            and imports_one.search(case.snapshot.text(found.path))
            and language.weigh(case.snapshot, found) != "severe"
        ):
            kept.append(replace(found, severity="warning"))  # it is judged against the wrong version
        else:
            kept.append(found)
    return kept, findings


def _not_installed(case: Case) -> Iterator[Finding]:
    for each in case.uninstalled:
        state = f"{each.installed} is installed" if each.installed else "it is not installed"
        change = f"asks for {each.name} {each.wanted}" if each.wanted else f"removes {each.name}"
        yield Finding("not_installed", True, each.manifest, f"the draft {change}, but {state}")


def _no_answers(case: Case, runs: Runs) -> Iterator[Finding]:
    """A linter that cannot run is only mentioned, unless it is the draft that stops it."""
    for run in runs.runs:
        if run.failure and (run.checker.spec.role == "types" or run.failed_on_the_draft):
            yield Finding("no_answer", True, "", run.failure)
        elif run.failure:
            yield Finding("no_answer", False, "", f"even without the change, {run.failure}")
    for run in runs.incomplete():
        yield Finding("no_answer", True, "", f"{run.checker.label} {run.after.incomplete}")
    for path in sorted(case.paths):
        active = case.selection.of(case.selection.package_of(case.snapshot, path))
        judges = active.of_types(path)
        for missing in active.unavailable:
            if missing.spec.handles(path) and judges:
                # A stand-in finds errors, but cannot say that the project's own checker would pass.
                is_stand_in = not any(judge.check.source for judge in judges)
                blocks = is_stand_in and missing.spec.role == "types" and path in missing.check.files
                yield Finding("no_answer", blocks, "", str(missing))


def _uncovered(runs: Runs, new: Sequence[Diagnostic]) -> Iterator[Finding]:
    """Explains errors that appear because the draft lets a checker get further than before."""
    for run in runs.answered:
        if run.before.incomplete and not set(run.after.errors).isdisjoint(new):
            detail = (
                f"without the edit, {run.checker.label} {run.before.incomplete}. "
                "Errors that the edit uncovers count as new, and must be fixed too"
            )
            yield Finding("no_answer", False, "", detail)


def _unparsed_settings(case: Case) -> Iterator[Finding]:
    """The checks that such a file names are unknown. A draft that edits it has its syntax checked."""
    for path, error in case.selection.workspace.unparsed.items():
        folder = "." if path.startswith(".github/") else folder_of(path)
        if path not in case.paths and any(is_within(changed, folder) for changed in case.paths):
            yield Finding(
                "no_answer", False, path, f"it does not parse, so its checks were not run ({error})"
            )


def _unconfirmed(targets: Targets, answered: Sequence[str]) -> Iterator[Finding]:
    for found in targets.unconfirmed:
        detail = f"no checker here reports this {found.source or 'editor'} diagnostic"
        yield Finding("unconfirmed", True, found.place, detail)
    for source in sorted({found.source for found in targets.confirmed} - set(answered)):
        yield Finding(
            "unconfirmed", True, "", f"{source} reported a target, and could not confirm that it is gone"
        )


def _out_of_sight(case: Case, runs: Runs) -> Iterator[Finding]:
    snapshot = case.snapshot
    for path in snapshot.draft.paths:
        if snapshot.has_conflict(path):
            yield Finding(
                "blind_spot", True, path, "part of the edit conflicts with later changes, and is left out"
            )
    for change in case.changes:
        if detail := language_for(change.path).out_of_sight(snapshot, change):
            yield Finding("blind_spot", True, change.path, detail)
        for spec in dict.fromkeys(run.checker.spec for run in runs.answered):
            is_silent = isinstance(spec, ServerSpec) and spec.role == "types" and not spec.validates_settings
            if is_silent and spec.is_settings(change.path):
                yield Finding(
                    "blind_spot",
                    True,
                    change.path,
                    f"{spec.name} does not say whether these settings are valid",
                )
