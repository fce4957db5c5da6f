"""Judges each commit twice: as a draft on its parent, and checked out, by `check --since` its parent."""

import asyncio
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.replay import product
from benchmarks.replay.breaks import seeded_break
from benchmarks.replay.cases import MERGED
from benchmarks.replay.clone import Clone, Commit
from benchmarks.replay.repositories import Repository


@dataclass(frozen=True)
class Pair:
    repository: str
    commit: str
    kind: str
    as_a_draft: product.Answer
    by_check: product.Answer

    @property
    def agrees(self) -> bool:
        return self.as_a_draft.verdict == self.by_check.verdict != "crashed"

    def __str__(self) -> str:
        head = f"{self.repository} {self.commit[:10]} {self.kind}: {self.by_check.verdict}"
        if self.agrees:
            return head
        sides = (("check", self.by_check), ("draft", self.as_a_draft))
        return "\n  ".join(
            [f"DIFFERS {head}", *(f"{name}, {it.verdict}: {it.details[:3]}" for name, it in sides)]
        )


def pairs(repository: Repository, clone: Clone, commit: Commit, seed: int, cache: Path) -> Iterator[Pair]:
    breaks: dict[str, dict[str, str]] = {MERGED: {}}
    if seeded := seeded_break(repository, clone, commit, seed):
        breaks[seeded.kind] = {seeded.path: seeded.text}
    clone.check_out(commit.parent, {})
    clone.prepare()
    drafts = [{**commit.after, **broken} for broken in breaks.values()]
    answers = asyncio.run(product.answers(clone.root, drafts, cache))
    for (kind, broken), answer in zip(breaks.items(), answers, strict=True):
        clone.check_out(commit.id, broken)
        checked = asyncio.run(product.checked(clone.root, commit.parent))
        yield Pair(repository.name, commit.id, kind, answer, checked)


def table(found: Sequence[Pair]) -> Iterator[str]:
    yield "| | Commits | Same verdict | Median of `check` |"
    yield "|---|---|---|---|"
    for name in (*dict.fromkeys(each.repository for each in found), "all"):
        if own := [each for each in found if name in (each.repository, "all")]:
            same = f"{sum(each.agrees for each in own)} of {len(own)}"
            seconds = statistics.median(each.by_check.seconds for each in own)
            yield f"| {name} | {len({each.commit for each in own})} | {same} | {seconds:.1f} s |"
