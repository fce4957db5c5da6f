"""Chosen lines of chosen files, within a budget."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby

from lsp_agent.core.draft import Shown
from lsp_agent.core.errors import Refusal
from lsp_agent.core.labels import capped, labelled, numbered
from lsp_agent.core.messages import Piece
from lsp_agent.core.tasks import Contract
from lsp_agent.core.text import Location, digest, split_lines
from lsp_agent.ledger.fold import estimate_tokens
from lsp_agent.permissions import may_read
from lsp_agent.symbols.outline import definitions
from lsp_agent.workspace.snapshot import Snapshot

_MARGIN = 12
_LONGEST_DEFINITION = 150


class Excerpts:
    def __init__(self, snapshot: Snapshot, contract: Contract, budget: int) -> None:
        self._snapshot = snapshot
        self._contract = contract
        self._budget = budget
        self._chosen: defaultdict[str, set[int]] = defaultdict(set)

    def add_around(self, place: Location) -> None:
        """The enclosing definition or, where there is none or it is too long, the nearby lines."""
        span = place.range.lines
        around = (d.range.lines for d in definitions(place.path, self._text(place.path)))
        enclosing = [lines for lines in around if span.start in lines and span[-1] in lines]
        fitting = [lines for lines in enclosing if len(lines) <= _LONGEST_DEFINITION]
        if not (fitting and self.add(place.path, fitting[-1])):
            self.add(place.path, range(max(0, span.start - _MARGIN), span.stop + _MARGIN))

    def add(self, path: str, numbers: Iterable[int]) -> bool:
        lines = split_lines(self._text(path))
        fresh = {number for number in numbers if number < len(lines)} - self._chosen[path]
        cost = sum(estimate_tokens(capped(lines[number])) + 2 for number in fresh)
        if cost > self._budget:
            return False
        self._budget -= cost
        self._chosen[path] |= fresh
        return True

    def render(self, already_sent: Collection[str]) -> tuple[list[Piece], list[Shown]]:
        pieces, shown = [], []
        for path, numbers in self._chosen.items():
            text = self._text(path)
            lines = split_lines(text)
            runs = [
                [n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda p: p[1] - p[0])
            ]
            body = "\n...\n".join(numbered(lines[run[0] : run[-1] + 1], run[0]) for run in runs)
            source = f"{path}#{digest(body)}"
            if runs and source not in already_sent:
                spans = ", ".join(f"{run[0] + 1}-{run[-1] + 1}" for run in runs)
                label = labelled("file", body, path=path, lines=f"{spans} of {len(lines)}")
                pieces.append(Piece("code", label, source))
                shown.append(Shown(path, self._snapshot.read(path)))
        return pieces, shown

    def _text(self, path: str) -> str:
        try:
            return (may_read(self._contract, path) and self._snapshot.read(path)) or ""
        except Refusal:
            return ""
