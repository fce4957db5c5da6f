"""Does a fix's first request hold the definition that the fix needs?

Seeds one type error at a time into installed, typed packages, and builds the first request with real ty
and an empty symbol index. No model is asked.

    python -m benchmarks.enough_context [--each N] [--seed N] [PACKAGE ...]
"""

import argparse
import asyncio
import importlib.util
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.seeded_errors import KINDS, Package, Seed
from lsp_agent.checkers import Checks
from lsp_agent.config.settings import Settings
from lsp_agent.context import gather_opening
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import ContentPart
from lsp_agent.core.tasks import PathScope, Targets, Task
from lsp_agent.core.text import FileText, estimate_tokens
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

PACKAGES = ("rich", "click", "packaging", "markdown_it", "_pytest")
SETTINGS = Settings()


@dataclass(frozen=True)
class Request:
    parts: Sequence[ContentPart]

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(part.text) for part in self.parts)

    def shows(self, path: str, lines: Iterable[int]) -> bool:
        shown = "".join(part.text for part in self.parts if part.source == f"code:{path}")
        return {str(line + 1) for line in lines} <= set(re.findall(r"(?m)^(\d+)\|", shown))


@dataclass(frozen=True)
class Result:
    holds: bool
    tokens: int


@dataclass(frozen=True)
class Trial(Result):
    seed: Seed
    target: Diagnostic


async def first_request(
    snapshot: Snapshot, target: Diagnostic, checks: Checks, index: SymbolIndex
) -> Request:
    task = Task("Fix it.", PathScope(), SETTINGS.limits, Targets((target,)))
    initial = await gather_opening(snapshot, task, Transcript(), checks, index, SETTINGS.first_request_tokens)
    return Request(initial.parts)


async def trials(name: str, each: int, chance: random.Random, scratch: Path) -> AsyncIterator[Trial]:
    spec = importlib.util.find_spec(name)
    assert spec and spec.origin, f"{name} is not installed"
    root = scratch / name
    shutil.copytree(Path(spec.origin).parent, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    package, clean = Package(root), Snapshot(Tree(root))
    checks, index = Checks(root, SETTINGS, scratch), SymbolIndex(root, scratch / "never-built")
    try:
        for make in KINDS.values():
            seeds = list(make(package))
            chance.shuffle(seeds)
            done = 0
            for seed in seeds:
                if done < each and (trial := await attempt(seed, clean, checks, index, chance)):
                    done += 1
                    yield trial
    finally:
        await checks.close()
        await index.close()


async def attempt(
    seed: Seed, clean: Snapshot, checks: Checks, index: SymbolIndex, chance: random.Random
) -> Trial | None:
    """None if the seed gives no error away from the definition, where showing it would be trivial."""
    text = FileText(seed.text)
    drafted = clean.with_texts({seed.path: text})
    errors = (await checks.check(drafted, Targets())).new_errors
    away = [e for e in errors if e.path != seed.needed_path or e.range.start.line not in seed.needed_extent]
    if not away:
        return None
    target = chance.choice(away)
    request = await first_request(Snapshot(clean.tree, {seed.path: text}), target, checks, index)
    return Trial(request.shows(seed.needed_path, [seed.needed_line]), request.tokens, seed, target)


def row(title: str, results: Sequence[Result]) -> str:
    held, size = sum(trial.holds for trial in results), statistics.median(trial.tokens for trial in results)
    return (
        f"{title:<32} {held:>4} of {len(results):<4} {held / len(results):>6.1%}   median {size:,.0f} tokens"
    )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("packages", nargs="*", default=PACKAGES)
    parser.add_argument("--each", type=int, default=12, help="errors of each kind in each package")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["VIRTUAL_ENV"] = sys.prefix  # where the packages' own dependencies are
    chance = random.Random(arguments.seed)
    results: list[Trial] = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.packages:
            found = [trial async for trial in trials(name, arguments.each, chance, Path(scratch).resolve())]
            print(row(name, found), flush=True)
            results += found
    for kind in KINDS:
        print(row(kind, [trial for trial in results if trial.seed.kind == kind]))
    print(row("all", results))
    for trial in results:
        if not trial.holds:
            needed = f"{trial.seed.needed_path}:{trial.seed.needed_line + 1}"
            print(f"missed {needed} ({trial.seed.kind}) for {trial.target}", file=sys.stderr)


if __name__ == "__main__":
    asyncio.run(main())
