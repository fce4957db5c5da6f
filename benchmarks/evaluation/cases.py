"""Draws faults, and admits those that the checker reports and the tests notice."""

import ast
from collections import deque
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks.differential import lay_out
from benchmarks.evaluation.faults import KINDS, Fault, Kind
from benchmarks.evaluation.judge import Judge
from benchmarks.evaluation.subjects import Subject
from benchmarks.seeded_errors import Package
from lsp_agent.checkers import Checks
from lsp_agent.checkers.grouping import related_groups
from lsp_agent.checkers.quick_fixes import try_quick_fixes
from lsp_agent.checkers.targets import from_editor
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import FileText
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

_TRIES = 30  # of one kind in one package, before the next has its turn


@dataclass(frozen=True)
class Case:
    judge: Judge
    kind: str
    fault: Fault
    errors: tuple[Diagnostic, ...]

    @property
    def place(self) -> str:
        pairs = zip(self.judge.files[self.fault.path].split("\n"), self.fault.text.split("\n"), strict=True)
        return f"{self.fault.path}:{next(n for n, (old, new) in enumerate(pairs, 1) if old != new)}"

    @property
    def across_files(self) -> bool:
        return any(error.path != self.fault.path for error in self.errors)


class _Quarry:
    """One package, with a warm checker on it."""

    def __init__(self, subject: Subject, scratch: Path) -> None:
        self.judge = Judge(subject, scratch)
        lay_out(root := scratch / "clean", self.judge.files)
        self.package = Package(root)
        self.checks = Checks(root, Settings(), scratch / "cache")
        self._tree = Tree(root)
        self._is_calibrated = False

    def faults(self, kind: Kind, seed: int) -> Iterator[Fault]:
        faults = [*dict.fromkeys(kind.faults(self.package))]
        Random(f"{seed} {self.judge.subject.name} {kind.name}").shuffle(faults)
        yield from faults

    async def admit(self, kind: Kind, fault: Fault) -> Case | None:
        if not self._is_calibrated:
            await self.judge.calibrate()
            self._is_calibrated = True
        if not _parses(fault.text):
            return None
        clean, changed = Snapshot(self._tree), {fault.path: fault.text}
        errors = (await self.checks.check(clean.with_texts({fault.path: fault.text}), Targets())).new_errors
        case = Case(self.judge, kind.name, fault, errors)
        is_admitted = (
            errors
            and (case.across_files or not kind.across_files)
            and await self._is_fair(case)
            and await self.judge.new_errors(changed)
            and not await self.judge.tests_pass(changed)
        )
        return case if is_admitted else None

    async def _is_fair(self, case: Case) -> bool:
        faulty = Snapshot(self._tree, {case.fault.path: FileText(case.fault.text)})
        targets = (await from_editor(self.checks, faulty, case.errors)).targets
        if len(related_groups(targets.all)) > 1:  # between groups, the verdict steers the work
            return False
        # A fault can hide an old error. That comes back as new, and the right answer is called failing.
        undone = faulty.with_texts({case.fault.path: self.judge.files[case.fault.path]})
        if not (await self.checks.check(undone, targets)).acceptable:
            return False
        return not (await try_quick_fixes(self.checks, faulty, targets)).report  # that takes no model


async def cases(subjects: Sequence[Subject], seed: int, scratch: Path) -> AsyncGenerator[Case]:
    """Kinds and packages take turns, so a short run is the beginning of a longer one."""
    quarries = [_Quarry(subject, scratch / subject.name) for subject in subjects]
    turns = deque(
        (quarry := quarries[(lap + number) % len(quarries)], kind, quarry.faults(kind, seed))
        for lap in range(len(quarries))
        for number, kind in enumerate(KINDS)
    )
    try:
        while turns:
            quarry, kind, faults = turn = turns.popleft()
            has_tried = False
            for fault in islice(faults, _TRIES):
                has_tried = True
                if case := await quarry.admit(kind, fault):
                    yield case
                    break
            if has_tried:
                turns.append(turn)
    finally:
        for quarry in quarries:
            await quarry.checks.close()


def _parses(text: str) -> bool:
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True
