"""Times our verdicts on two successive commits, beside the repository's own commands with empty caches."""

import asyncio
import os
import re
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.replay import product
from benchmarks.replay.clone import Clone, Commit
from benchmarks.replay.oracle import Oracle
from benchmarks.replay.processes import run
from benchmarks.replay.repositories import Repository
from benchmarks.speed.rows import HEADER, Row
from lsp_agent.symbols.outline import definitions
from lsp_agent.symbols.paths import is_test

_PRODUCT = (sys.executable, "-P", "-m", "lsp_agent")
_MESSAGE = re.compile(r"""\(\s*f?(["'`])[A-Za-z][\w%:]* [\w ]+""")  # the start of one, as an argument
_WARM_EDITS = 3
_MEASURES = {
    "cold": ("Cold `check` of a real commit", 2),
    "cached": ("The same for the next commit, with a cached baseline", 1.2),
    "warm": ("Warm verdict for an edit in one function", 1 / 4),
}


@dataclass(frozen=True)
class Timing:
    repository: str
    measure: str  # a key of _MEASURES
    ours: float
    theirs: float
    verdict: str

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        times = f"{self.ours:.2f} s against {self.theirs:.2f} s"
        return f"{self.repository}, {self.measure}: {times}, {self.ratio:.2f} ({self.verdict})"


def timings(repository: Repository, clone: Clone, scratch: Path) -> Iterator[Timing]:
    """On the latest two commits that change covered source, the earlier first."""
    latest = clone.latest_commits(repository.head, repository.is_covered)
    later, earlier = islice(latest, 2)
    variables = os.environ | {"HOME": str(scratch / "ours")}

    def own_seconds(name: str, commit: Commit, paths: Sequence[str]) -> float:
        return Oracle(repository, clone, scratch / name, scratch / name).seconds(commit.id, paths)

    for measure, commit in (("cold", earlier), ("cached", later)):
        theirs = own_seconds(measure, commit, [*commit.after])
        run([*_PRODUCT, "trust"], clone.root, variables)
        ran = run(
            [*_PRODUCT, "check", "--since", commit.parent, "--no-tests", "--json"], clone.root, variables
        )
        verdict = re.search(r'"verdict": "(\w+)"', ran.stdout)
        assert verdict, ran.excerpt
        yield Timing(repository.name, measure, ran.seconds, theirs, verdict[1])

    if found := next(_messages_in_functions(repository, clone, later), None):
        path, text, place = found
        drafts = [{path: f"{text[:place]}{'x' * count}{text[place:]}"} for count in range(1, _WARM_EDITS + 2)]
        _, *warm = asyncio.run(product.answers(clone.root, drafts, scratch / "warm-cache"))
        commands = [
            [each.is_affected_by(paths) for each in repository.commands] for paths in ([path], later.after)
        ]
        theirs = theirs if commands[0] == commands[1] else own_seconds("warm", later, [path])
        ours = statistics.median(each.seconds for each in warm)
        yield Timing(repository.name, "warm", ours, theirs, warm[-1].verdict)


def _messages_in_functions(
    repository: Repository, clone: Clone, commit: Commit
) -> Iterator[tuple[str, str, int]]:
    """Places where a letter can be added to a message. The files that the commit changed come first."""
    paths = sorted(
        clone.files_with_word(commit.id, "return"), key=lambda path: (path not in commit.after, path)
    )
    for path in filter(repository.is_covered, paths):
        text = "" if is_test(path) else (clone.root / path).read_text("utf-8")
        bodies = [each.range.lines for each in definitions(path, text) if each.kind in ("function", "method")]
        for message in _MESSAGE.finditer(text):
            number = text.count("\n", 0, message.end())
            is_a_comment = text.split("\n")[number].lstrip().startswith(("#", "//", "*", ">>>"))
            if not is_a_comment and any(number in lines[1:] for lines in bodies):
                yield path, text, message.end(1) + 1


def table(found: Sequence[Timing]) -> Iterator[str]:
    """Each row is that of the repository with the median ratio, or the upper of two."""
    yield HEADER
    for measure, (title, target) in _MEASURES.items():
        if own := sorted((each for each in found if each.measure == measure), key=lambda each: each.ratio):
            middle = own[len(own) // 2]
            against = f"{middle.repository}'s own commands, the median of {len(own)}"
            yield str(Row(title, middle.ours, against, middle.theirs, target))
