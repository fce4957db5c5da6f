"""Folds the log into a charge for each request, with its tokens shared out among the segments."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from lsp_agent.core.billing import Bill, Charge
from lsp_agent.core.entries import (
    Checked,
    Compacted,
    Configured,
    Counted,
    Delegated,
    Prompted,
    Record,
    Requested,
    Restarted,
    Rewound,
    ToolRan,
    TurnStarted,
)
from lsp_agent.core.json_names import as_json
from lsp_agent.core.messages import Reply, Segment, Usage, texts_in
from lsp_agent.ledger.cache import CacheWatch
from lsp_agent.ledger.sizes import Sizes

_PREFIX: tuple[Segment, ...] = ("system", "tools")
_CONVERSATION = tuple(name for name in get_args(Segment) if name not in _PREFIX)


@dataclass
class Ledger:
    charges: list[Charge] = field(default_factory=list)
    delegated: list[Charge] = field(default_factory=list)
    turn: int = 0
    turn_began: float = 0.0
    turn_cost: float = 0.0  # of the requests whose price is known
    cache: CacheWatch = field(default_factory=CacheWatch)
    _model: str = ""
    sizes: Sizes = field(default_factory=Sizes)
    _before_turns: list[tuple[str, Sizes]] = field(default_factory=list)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Ledger":
        ledger = cls()
        for record in records:
            ledger.add(record)
        return ledger

    @property
    def bill(self) -> Bill:
        return Bill(tuple(self.charges), tuple(self.delegated))

    @property
    def spent(self) -> float:
        """On the requests whose price is known."""
        return sum(charge.cost or 0 for charge in self.bill.all)

    @property
    def next_request_tokens(self) -> int:
        return self.sizes.total

    @property
    def likely_input(self) -> Usage:
        """Of the next request, if all that the last one sent comes from the cache."""
        return Usage(input=self.sizes.added.total(), cache_read=self.sizes.counted.total())

    @property
    def prefix_tokens(self) -> int:
        return sum(self.sizes.counted[name] + self.sizes.added[name] for name in _PREFIX)

    def add(self, record: Record) -> None:
        self.cache.notice(record.entry)
        match record.entry:
            case Configured(model, _, system, tools) if model != self._model:
                self._model = model
                self.sizes = self.sizes.uncounted(without=_PREFIX)
                self.sizes.add_text("system", system)
                self.sizes.add_text("tools", json.dumps(as_json(tools), separators=(",", ":")))
            case Restarted():
                self.sizes = self.sizes.uncounted(without=_CONVERSATION)
            case Compacted(messages=messages, tokens=tokens):
                self.sizes = self.sizes.uncounted(without=_CONVERSATION)
                self.sizes.add_guess(tokens, texts_in(messages))
            case Rewound(turn):
                self._model, sizes = self._before_turns[turn - 1]
                self.sizes = sizes.uncounted()
            case Counted(sent, unsent):
                self.sizes.replace_guesses(sent, unsent)
            case Delegated(charge=charge):
                self.delegated.append(charge)
                self.turn_cost += charge.cost or 0
            case TurnStarted():
                self._before_turns.append((self._model, self.sizes.uncounted()))
                self.turn, self.turn_began, self.turn_cost = self.turn + 1, record.at, 0.0
            case Prompted(parts):
                for part in parts:
                    self.sizes.add_text(part.segment, part.text)
                    self.sizes.added[part.segment] += part.image.tokens if part.image else 0
            case ToolRan(result, delivered=delivered):
                self.sizes.add_text(delivered.segment if delivered else "tool_results", result.text)
                self.sizes.added["images"] += result.image.tokens if result.image else 0
            case Checked(told=told):
                self.sizes.add_text("diagnostics", told)
            case Requested() as request:
                self._charge(request, record.at)

    def _charge(self, request: Requested, at: float) -> None:
        reply, usage = request.attempt.result, request.attempt.usage
        if not request.is_billed:
            return
        if usage.whole_input:
            self.sizes = self.sizes.shared_out(usage.whole_input)
        cost, uncached = request.cost, request.cost_without_cache
        charge = Charge(
            turn=self.turn,
            model=self._model,
            usage=usage,
            segments=dict(self.sizes.counted) if usage.whole_input else {},
            cost=cost,
            saved=None if cost is None or uncached is None else uncached - cost,
            cache_miss=self.cache.explain(request, at),
            seconds=request.seconds,
            first_token_seconds=request.first_token_seconds,
            estimated=request.estimated,
            split_estimated=bool(self.sizes.sent.texts),
        )
        self.charges.append(charge)
        self.turn_cost += cost or 0
        if isinstance(reply, Reply):
            self.sizes.add_text("history", reply.written)
