"""Replays one commit: as it was merged, and with a seeded break."""

import asyncio
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.replay import product
from benchmarks.replay.breaks import seeded_break
from benchmarks.replay.clone import Clone, Commit
from benchmarks.replay.oracle import Oracle, Ruling
from benchmarks.replay.repositories import Repository

MERGED = "as merged"


@dataclass(frozen=True)
class Case:
    repository: str
    held_out: bool
    commit: str
    subject: str
    kind: str  # MERGED, or the kind of break
    seeded: str  # what the break is
    covered: bool  # whether the commit changes code that the repository type-checks
    oracle: Ruling
    ours: product.Answer | None = None
    named_lines: Sequence[str] = ()  # the lines that a `suppressed` verdict points to

    @property
    def outcome(self) -> str:
        if self.ours is None:
            return self.oracle.answer
        if (self.ours.verdict, self.oracle.answer) in (("verified", "broken"), ("failing", "clean")):
            return f"false {self.ours.verdict}"
        return self.ours.verdict


def replay(
    repository: Repository, clone: Clone, oracle: Oracle, commit: Commit, seed: int, cache: Path | None
) -> list[Case]:
    """`cache` is the product's. Without one, only the oracle is asked."""
    covered = any(repository.is_covered(path) for path in commit.after)
    ruling = oracle.judge(commit, {})
    merged = Case(
        repository.name, repository.held_out, commit.id, commit.subject, MERGED, "", covered, ruling
    )
    cases = [merged]
    drafts = [commit.after]
    if seeded := seeded_break(repository, clone, commit, seed):
        broken = {seeded.path: seeded.text}
        ruling = oracle.judge(commit, broken)
        cases.append(replace(merged, kind=seeded.kind, seeded=seeded.description, oracle=ruling))
        drafts.append({**commit.after, **broken})
    if cache is None:
        return cases

    clone.check_out(commit.parent, {})
    prepared = clone.prepare()
    if prepared.code != 0:
        print(f"The parent of {commit.id[:10]} is not fully prepared: {prepared.excerpt}", file=sys.stderr)
    answers = asyncio.run(product.answers(clone.root, drafts, cache))
    return [
        replace(case, ours=answer, named_lines=_named_lines(answer, commit.before, draft))
        for case, answer, draft in zip(cases, answers, drafts, strict=True)
    ]


def _named_lines(answer: product.Answer, before: product.Texts, after: product.Texts) -> list[str]:
    """Quotes both sides, since a silencer may be something added or something removed."""
    if answer.verdict != "suppressed":
        return []
    quoted = []
    for path, number in re.findall(r"(\S+?):(\d+)", "\n".join(answer.details)):
        for side, texts in (("before", before), ("after", after)):
            lines = (texts.get(path) or "").split("\n")
            if 0 < int(number) <= len(lines):
                quoted.append(f"{path}:{number} {side}: {lines[int(number) - 1].strip()}")
    return quoted
